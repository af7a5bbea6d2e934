"""Perspective and Google Cloud Natural Language."""

from tests.standins.protocol import STATUSES, Protocol, need


class GoogleApi(Protocol):
    def authorize(self, call):
        given = call.headers.get("x-goog-api-key") or call.query.get("key")
        given = given or call.headers.get("Authorization", "").removeprefix("Bearer ")
        need(given == self.key, "key", "API key not valid. Please pass a valid API key.")

    def error(self, cause, message):
        code = (STATUSES | {"key": 400})[cause]
        status = {403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
        status |= {400: "INVALID_ARGUMENT", 500: "INTERNAL"}
        error = {"code": code, "message": message, "status": status[code]}
        if details := self.details(cause, message):
            error["details"] = details
        return code, {"error": error}, {}

    def details(self, cause, message):
        reason = {"key": "API_KEY_INVALID", "rate": "RATE_LIMIT_EXCEEDED"}.get(cause)
        return reason and [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason}]


class Perspective(GoogleApi):
    paths = ("/v1alpha1/comments:analyze",)
    variables = ("PERSPECTIVE_API_KEY",)
    categories = ("TOXICITY", "SEVERE_TOXICITY", "IDENTITY_ATTACK", "INSULT", "PROFANITY", "THREAT")
    languages = "ar cs de en es fr hi hi-Latn id it ja ko nl pl pt ru sv zh zh-Hant"

    def texts(self, call):
        sent = call.json
        text, (language,) = sent["comment"]["text"], sent["languages"]
        need(sent["requestedAttributes"], "request", "NO_REQUESTED_ATTRIBUTES")
        beyond_main = set(sent["requestedAttributes"]) - set(self.categories)
        supported = language == "en" or (language in self.languages.split() and not beyond_main)
        need(supported, "request", "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE")
        need(text, "text", "COMMENT_EMPTY")
        need(len(text.encode()) <= 20_480, "text", "COMMENT_TOO_LONG")
        return [text]

    def reply(self, call, scores, model):
        return {
            "attributeScores": {
                name: {"summaryScore": {"value": scores[0].get(name, 0.0), "type": "PROBABILITY"}}
                for name in call.json["requestedAttributes"]
            },
            "languages": call.json["languages"],
        }

    def details(self, cause, message):
        if cause not in ("text", "request"):
            return super().details(cause, message)
        usual = "COMMENT_TOO_LONG" if cause == "text" else "INVALID_REQUEST"
        kind = "type.googleapis.com/google.commentanalyzer.v1alpha1.Error"
        return [{"@type": kind, "errorType": message if message.isupper() else usual}]


class Google(GoogleApi):
    paths = ("/v2/documents:moderateText",)
    variables = ("GOOGLE_API_KEY",)
    categories = (
        *("Toxic", "Insult", "Profanity", "Derogatory", "Sexual", "Violent"),
        *("Death, Harm & Tragedy", "Firearms & Weapons", "Public Safety", "Health"),
        *("Religion & Belief", "Illicit Drugs", "War & Conflict", "Politics", "Finance", "Legal"),
    )

    def texts(self, call):
        document = call.json["document"]
        need(document["type"] in ("PLAIN_TEXT", 1), "request", "Invalid document type")
        need(len(document["content"].encode()) <= 1_000_000, "text", "The content is too long")
        return [document["content"]]

    def reply(self, call, scores, model):
        language = call.json["document"]["languageCode"]
        second = call.json.get("modelVersion") in ("MODEL_VERSION_2", 2)
        categories = [
            _without_zeros(name=name, confidence=score, severity=second and score / 4)
            for name, score in scores[0].items()
        ]
        return _without_zeros(
            moderationCategories=categories,
            languageCode=language,
            languageSupported=language != "zu",
        )


def _without_zeros(**fields):
    """As protobuf writes JSON."""
    return {name: value for name, value in fields.items() if value}
