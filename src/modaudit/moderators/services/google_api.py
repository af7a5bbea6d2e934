"""What Google's services share: the key goes in a header, and errors have one envelope."""

from modaudit.moderators.services.base import Service, ServiceSettingsT
from modaudit.moderators.services.replies import CallError, Failure


class GoogleService(Service[ServiceSettingsT]):
    vendor_domains = ("googleapis.com",)
    key_header = ("x-goog-api-key", "{}")  # in the URL, as documented, it would end up in logs

    def sort(self, failure: Failure) -> CallError:
        about_key = failure.names("API_KEY_INVALID") or failure.mentions("api key")
        if failure.status == 400 and about_key:
            return self.bad_key(failure)
        if failure.status == 429 and failure.mentions("per day", "perday", "daily"):
            return self.stop(failure, "The day's quota is spent: run the same command tomorrow.")
        if failure.names("FAILED_PRECONDITION"):
            return self.stop(failure, "Check that the project has this API and billing enabled.")
        return super().sort(failure)
