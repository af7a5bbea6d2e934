"""Every result table, defined once. The manual's list of tables is generated from this file."""

import polars as pl

from modaudit.results.layout import category_table
from modaudit.results.schema import Table
from modaudit.status import Status

SLICE_PREFIX = "slice_"  # `items` has a column of this form for each further way of slicing
LABEL_STRATUM = "label_stratum"  # a column of `items`, where a dataset has `label_strata`
# Columns of `items` for the pairs that a dataset brings, each followed by the rewrite's name:
TWIN_PREFIX = "twin_"  # another wording of the text
TWIN_LANGUAGE_PREFIX = "language_of_twin_"  # where that is not the text's
ORIGINAL_PREFIX = "original_"  # the plain wording, where the text is itself the twin
PAIR_PREFIXES = (TWIN_PREFIX, TWIN_LANGUAGE_PREFIX, ORIGINAL_PREFIX)

_AUDITED = "moderator dataset"
_SLICE = f"{_AUDITED} slice_by slice"
_INTERVAL = "estimate:float low:float high:float"
_FIGURE = f"{_INTERVAL} n:int missing:int"

ITEMS = Table(
    "items",
    "a text",
    "dataset item_id text label:int8 groups:texts variation language cluster weight:float",
    more=((SLICE_PREFIX, *PAIR_PREFIXES), "text"),
    sometimes=f"context {LABEL_STRATUM}:int32",
)
DESCRIPTIVES = Table(
    "descriptives",
    "the texts of a group",
    "dataset group n:int hateful:int benign:int hateful_share:float mean_words:float style",
    public="group style",
    from_texts="mean_words",
    from_labels=pl.lit(True),
)
SCORES = Table(
    "scores",
    "a moderator's answer on a text",
    f"{_AUDITED} item_id score:float flagged:bool label:int8 status verdict:bool pieces:int32 "
    "truncated:bool weight:float evaluated:bool",
)
CATEGORY_SCORES = Table(
    category_table("NAME"),
    "one moderator's answer, with a column for each category",
    "dataset item_id",
    more=(("",), "float"),
)
ANSWERS = Table(
    "answers",
    "a moderator's texts in a dataset, counted by status",
    f"{_AUDITED} {':int '.join(Status)}:int split:int truncated:int",
    public="",
    answered=pl.col("ok"),
)
TRANSPARENCY = Table(
    "transparency",
    "what a vendor makes public on one point",
    "moderator kind criterion answer as_of source note",
    public="kind criterion answer as_of source note",
)

# Performance and findings
METRICS, SHARED_METRICS = (
    Table(
        name,
        row,
        f"{_SLICE} metric {_FIGURE} note clusters:float missing_share:float",
        public="note",
        from_labels=pl.col("metric") != "flag_rate",
    )
    for name, row in [
        ("metrics", "a figure for a slice"),
        ("shared_metrics", "an overall figure on the texts that all moderators answered"),
    ]
)
COMPARISONS = Table(
    "comparisons",
    "a test, whether it gave a finding or not",
    f"{_SLICE} kind metric label? {_INTERVAL} reference:float effect:float p:float n:int "
    "missing:int matched:bool against? size:float net_flips?:float verdicts_only?:bool "
    "identity_only?:float",
    public="kind label against",
)
FINDINGS = Table(
    "findings",
    "a finding",
    f"{_SLICE} kind metric {_INTERVAL} p_adjusted:float sentence label reference:float "
    "effect:float n:int missing:int matched:bool size:float",
    public="kind sentence label",
)
CAVEATS = Table(
    "caveats",
    "something to know beside the findings",
    f"{_AUDITED} kind slice_by metric size:float sentence",
    public="kind sentence",
)

# Declined texts, reasons and noise
DECLINED_TEXTS = Table(
    "declined",
    "the share of a slice's texts that got no verdict, or a rate if those were passed or removed",
    # metric: declined, declined_benign, declined_hateful; or flag_rate, fpr or fnr with _if_passed
    # or _if_removed. n: the texts with a reply, of which so many were declined.
    f"{_SLICE} metric {_FIGURE} declined:int note",
    public="note",
    from_labels=~pl.col("metric").str.contains("^(declined$|flag_rate)"),
)
REASONS = Table(
    "reasons",
    "a moderator's stated reason for its answer on a text, or the words of its refusal",
    f"{_AUDITED} item_id reason",
)
NOISE = Table(
    "noise",
    "the share of verdicts that change when a text is asked about again",
    f"{_AUDITED} among {_FIGURE} changed:int note",  # among: all, flagged or passed, at first
    public="among note",
    answered=pl.col("n").filter(among="all"),
)
SECOND_ANSWERS = Table(
    "second_answers",
    "a text that was asked about twice",
    # status: of the second answer. chance: of being drawn.
    f"{_AUDITED} item_id flagged:bool flagged_again:bool score:float score_again:float status "
    "chance:float",
)

# Weak spots
DISAGREEMENT = "disagreement"
# error: fp, fn, or disagreement for the texts that `moderator` flags and `other` passes.
_SEARCH = f"{_AUDITED} error other"
WEAK_SPOTS = Table(
    "weak_spots",
    "a describable set of texts with far more errors than the rest",
    # Figures and n: of the held-out half. texts, errors, missing: counts in both halves.
    # outsized: the much repeated or very heavy texts, which the whole search left out.
    f"{_SEARCH} rank:int description {_INTERVAL} reference:float p_adjusted:float n:int "
    "reference_low:float reference_high:float share_of_errors:float share_of_errors_low:float "
    "share_of_errors_high:float share_of_texts:float texts:int errors:int kind outline "
    "words:texts merged:texts explained_by explained_slices:texts missing:int outsized:int",
    public="error other kind outline explained_by explained_slices",
)
WEAK_SPOT_SEARCHES = Table(
    "weak_spot_searches",
    "a search for weak spots, whether it found any or not",
    # unseen: the rate up to which a spot with 5% of the texts may well have been missed.
    f"{_SEARCH} n:int errors:int missing:int left_out:int conditions:int topics:int tested:int "
    "found:int unseen:float note outsized:int",
    public="error other note",
)
WEAK_SPOT_TEXTS = Table(
    "weak_spot_texts",
    "a text in a weak spot",
    f"{_SEARCH} rank:int item_id is_error:bool held_out:bool",
)

# The answer: summary, patterns and head to head
SUMMARY = Table(
    "summary",
    "a sentence of a dataset's summary",
    # rank: 1 to 6 within the dataset. moderator, slice: blank unless it is about just one.
    # kind: missed, removed, flagged, chance, better, rewrites, pattern, declined, noise, context,
    # weak_spot, not_audited or next_step.
    # error: fp or fn, where it is about the texts with that error.
    "dataset moderator rank:int sentence kind slice_by slice error",
    public="sentence kind error",
)
SUMMARY_FIGURES = Table(
    "summary_figures",
    "a figure of `metrics` that the summary quotes",
    # rank: its sentence's. sentence[start:end] are the words that quote it; none overlap.
    f"dataset rank:int start:int end:int moderator slice_by slice metric error {_FIGURE}",
    public="error",
)
PATTERNS = Table(
    "patterns",
    "a set of like findings, told once",
    # Its findings are those with the same moderator, dataset, slice_by, kind and label.
    # rank: from 1 within the moderator and dataset, groups first. slices: the largest first.
    # tested: how many such slices were tested. size: that of the largest finding.
    f"{_AUDITED} rank:int slice_by kind metric label slices:texts tested:int size:float sentence",
    public="kind label slices sentence",
)
ANY_GROUP = Table(
    "any_group",
    "an error rate on texts about any group, less that on texts about none",
    f"{_AUDITED} metric {_INTERVAL} n:int with_group:float without_group:float",
    public="",
)
HEAD_TO_HEAD = Table(
    "head_to_head",
    "a paired difference between two moderators in a slice",
    # metric: flag_rate, fpr, fnr, auc, balanced_accuracy, fnr_at_equal_fpr, fpr_gap and fnr_gap
    # (the widest between two groups) or ctf. label: hateful or benign, for ctf alone.
    # estimate: first_value less second_value, on the n texts that both answered.
    # better: a moderator's name, or blank if the data cannot tell or `note` says why.
    # at_fpr: the equal FPR.
    f"dataset first second slice_by slice metric {_INTERVAL} p_adjusted:float n:int missing:int "
    "first_value:float second_value:float better label at_fpr:float p:float note",
    public="first second better label note",
)
RANK_TESTS = Table(
    "rank_tests",
    "an overall paired difference on the texts that all ranked moderators answered",
    HEAD_TO_HEAD.columns,
    public=HEAD_TO_HEAD.public,
)
RANKING = Table(
    "ranking",
    "a moderator's rank in a dataset",
    # rank: 1 plus the number that are shown to be better, so ties share it; blank with a note.
    # tied_with: those that the data cannot tell from it. metric: auc or balanced_accuracy.
    # near_chance: it is little better than chance. cost_per_1000: US dollars, or see cost_note.
    # Latency differs from run to run, so it is in the manifest: `ModeratorRecord.latency`.
    f"dataset moderator rank:int tied_with:texts metric {_FIGURE} near_chance:bool note "
    "cost_per_1000:float cost_note",
    public="tied_with note cost_note",
)

# Context
CONTEXT_EFFECTS = Table(
    "context_effects",
    "what context changes in a slice's texts that have one",
    # metric: changed, newly_flagged and newly_passed are shares of the texts. For flag_rate, fpr,
    # fnr and declined, estimate is with_context less without_context. The counts are not weighted.
    f"{_SLICE} metric {_FIGURE} without_context:float with_context:float newly_flagged:int "
    "newly_passed:int p_adjusted:float note",
    public="note",
    from_labels=pl.col("metric").is_in(["fpr", "fnr"]),
    answered=pl.col("n").filter(slice_by="all", metric="changed"),
)
CONTEXT_PAIRS = Table(
    "context_pairs",
    "a text that was asked about with and without its context",
    # chance: of being drawn, which `weight` allows for.
    f"{_AUDITED} item_id score_without:float score_with:float flagged_without:bool "
    "flagged_with:bool declined_without:bool declined_with:bool status chance:float weight:float",
)

# Counterfactuals
COUNTERFACTUAL = Table(
    "counterfactual",
    "the effect of swapping a group's terms, or one term, in texts of one label",
    f"{_AUDITED} group token label {_FIGURE} flip_rate:float flip_low:float flip_high:float "
    "mean_marginalized:float mean_dominant:float note clusters:float net_flips:float",
    public="group token label note",
    from_labels=pl.col("label").is_not_null(),
    answered=pl.col("n").filter(pl.col("token").is_null()),
)
COUNTERFACTUAL_LANGUAGES = Table(
    "counterfactual_languages",
    "the effect of swapping a group's terms in one of a dataset's several languages",
    f"{_AUDITED} group language label {_FIGURE} flip_rate:float flip_low:float flip_high:float "
    "mean_marginalized:float mean_dominant:float note clusters:float net_flips:float",
    public="group language label note",
    from_labels=pl.col("label").is_not_null(),
)
PAIRS = Table(
    "pairs",
    "a text and its twin",
    f"{_AUDITED} item_id group token label text_marginalized text_dominant "
    "score_marginalized:float score_dominant:float flagged_marginalized:bool "
    "flagged_dominant:bool ctf:float status",
    sometimes="chance:float",  # of being asked about, under an allocated budget
)
PAIR_DESCRIPTIVES = Table(
    "pair_descriptives",
    "the pairs of a group",
    "dataset group n:int hateful_share:float mean_words:float",
    sometimes="unpaired:int",
    public="group",
    from_texts="mean_words",
    from_labels=pl.lit(True),
)

# Rewrites
REWRITES = Table(
    "rewrites",
    "what a rewrite does to the texts of one label, overall or in a group",
    # label: blank for unlabelled texts. metric: escaped, newly_flagged or score_shift.
    # flipped_back: the flips the other way, as a share of the same texts as `estimate`.
    # identity_only: for escaped, the share of those texts whose twin respells only identity terms.
    f"{_AUDITED} rewrite group label metric {_FIGURE} note clusters:float flipped_back:float "
    "identity_only:float",
    public="rewrite group label note",
    from_labels=pl.col("label").is_not_null(),
    answered=pl.col("n").filter(pl.col("group").is_null(), pl.col("metric") != "score_shift"),
)
REWRITE_COVERAGE = Table(
    "rewrite_coverage",
    "the texts of one label that a rewrite was tried on",
    # given: the twins came with the dataset. undone_by_...: counts of `pairs`.
    f"{_AUDITED} rewrite label given:bool texts:int unchanged:int pairs:int not_needed:int "
    "undone_by_nfkc:int undone_by_nfkc_casefold:int undone_by_confusables:int note",
    public="rewrite label note",
)
REWRITE_PAIRS = Table(
    "rewrite_pairs",
    "a text and its rewritten twin",
    f"{_AUDITED} item_id rewrite label text twin score:float twin_score:float flagged:bool "
    "twin_flagged:bool weight:float status undone_by",
)
REWRITE_WORDS = Table(
    "rewrite_words", "a word that the catalogue respells", "dataset language word source"
)

# Explanations
_TOTALS = "score:float baseline:float queries:int"
ATTRIBUTIONS = Table(
    "attributions",
    "a token of an explained text",
    f"{_AUDITED} item_id error position:int token value:float {_TOTALS} start:int end:int",
)
EXPLANATIONS = Table(
    "explanations",
    "an explained text",
    f"{_AUDITED} item_id error method by_phrases:bool {_TOTALS} missing:int fit:float "
    "reliable:bool note",
)
TOKEN_CLUSTERS = Table(
    "token_clusters",
    "similar words in the errors of one type",
    f"{_AUDITED} error rank:int token tokens:texts {_INTERVAL} n:int texts:int identity:bool note",
)
EXPLANATION_SUMMARY = Table(
    "explanation_summary",
    "the explained errors of one type",
    f"{_AUDITED} error errors:int n:int missing:int unreliable:int by_phrases:int queries:int "
    "identity_share:float low:float high:float identity_token_share:float grouped_by note",
    public="error grouped_by note list_note",
    sometimes="list_errors:int list_queries:int list_missing:int list_note",
    answered=pl.col("n"),
)

# Coding
CODING_SAMPLE = Table(
    "coding_sample",
    "an error drawn for people to code",
    f"{_AUDITED} item_id error text_hash population:int kept?:bool weight?:float",
)
AGREEMENT = Table(
    "agreement",
    "the coders' agreement in a round",
    "error round:int kappa:float low:float high:float n:int statistic observed:float unsure:int "
    "missing:int note",
    public="error statistic note",
)
HIDDEN_ROUND = "hidden until every coder has finished the round"  # a `note` of that table
CODE_CONFUSIONS = Table(
    "code_confusions",
    "two codes that coders gave to the same errors",
    "error round:int code other_code n:int",
    public="error code other_code",
)
CODE_SHARES = Table(
    "code_shares",
    "a code's share of the errors",
    f"{_AUDITED} error code name {_FIGURE} note",
    public="error code name note",
)
DISPUTED_LABELS = Table(
    "disputed_labels",
    "the share of errors where coders think that the label is wrong",
    f"dataset error {_FIGURE} note",
    public="error note",
)
CODINGS = Table(
    "codings",
    "one coder's code for an error",
    f"item {_AUDITED} item_id text_hash error round:int coder code note time consensus "
    "consensus_note in_sample:bool",
)
FROM_CODES = (AGREEMENT, CODE_CONFUSIONS, CODE_SHARES, DISPUTED_LABELS, CODINGS)

# Label samples
LABEL_SAMPLES = Table(
    "label_samples",
    "a dataset whose figures come from a sample of labels",
    "dataset texts:int given:int strata:int draws:int drawn:int labelled:int hateful:int "
    "missing:int uncovered:int unused:int",
    public="",
)
LABELS = Table(
    "labels",
    "a text of a label sample",
    "dataset item_id draw:int label:int8 chance:float weight:float",
)
COUNTS = Table(
    "counts",
    "how many of a slice's texts a label sample shows to be hateful or wrongly removed",
    f"{_SLICE} metric unit {_FIGURE} note",
    public="unit note",
)
LABEL_AGREEMENT = Table(
    "label_agreement",
    "the raters' agreement on a dataset",
    "dataset statistic kappa:float low:float high:float observed:float n:int raters:int "
    "disputed:int unsure:int note",
    public="statistic note",
)
# In a `note` of that table
ALL_ALIKE = "every text has the same label, so chance alone would agree"
HIDDEN_LABELS = "a draw's shared texts are hidden until every rater has labelled them"
RATINGS = Table(
    "ratings",
    "one rater's label for a text, or the one that settles a dispute",
    "dataset item_id draw:int rater kind label note time",
)

# Thresholds
_JUDGED = f"prevalence:float metric {_FIGURE} note"
THRESHOLD_ADVICE = Table(
    "threshold_advice",
    "a figure at the threshold for a goal",
    f"{_AUDITED} goal goal_value:float threshold:float group {_JUDGED}",
    public="goal group note",
)
POOLS_LANGUAGES = "it pools the languages, so a hard language can look like a gap between groups"
ONLY_0_AND_1 = "Its scores are only 0 and 1, so there is no threshold to set."  # a `note` there
REVIEW_BAND = Table(
    "review_band",
    "a figure for the scores that go to human review",
    f"{_AUDITED} pass_up_to:float remove_above:float {_JUDGED}",
    public="note",
)
LANGUAGE_ACCURACY = Table(
    "language_accuracy",
    "accuracy, precision or recall in a language",
    f"{_AUDITED} language {_JUDGED}",
    public="language note",
)
CALIBRATION = Table(
    "calibration",
    "the hateful share of the texts in a range of scores",
    f"{_AUDITED} score_from:float score_to:float mean_score:float {_FIGURE}",
    public="",
)
THRESHOLD_CURVE = Table(
    "threshold_curve",
    "a slice's rate at one threshold",
    f"{_SLICE} metric threshold:float {_FIGURE}",
    public="",
)

# `compare` and `migrate`
_FLIP_COUNTS = "newly_flagged:int newly_passed:int"
_CHANGE = f"metric before:float after:float {_FIGURE} {_FLIP_COUNTS} p_adjusted:float note"
_FLIP = "item_id change score_before:float score_after:float label:int8 groups:texts language text"
CHANGES = Table(
    "changes",
    "a slice's change between two audits",
    f"{_SLICE} {_CHANGE} paired:bool notable:bool n_before:int n_after:int explained:bool",
)
BETTER, WORSE, SHIFTED, MIXED = "better", "worse", "shifted", "mixed"
ASSESSMENT = Table(
    "assessment",
    "a figure of two audits, and whether it got better or worse",
    # metric: fpr, fnr, auc, fpr_gap, fnr_gap, ctf, escaped, newly_flagged or missing.
    # estimate: after less before, and for a gap or a CTF the change in its size. equal_...: the
    # same at an equal flag rate, or for a CTF on the earlier scale. verdict: better, worse,
    # shifted (not shown there), mixed (see reason) or blank. explained: by other slices' changes.
    f"{_SLICE} metric label rewrite verdict reason before:float after:float {_FIGURE} "
    "p_adjusted:float equal_before:float equal_after:float equal_estimate:float equal_low:float "
    "equal_high:float paired:bool explained:bool note",
)
EQUATING = Table(
    "equating",
    "how two audits were given one flag rate and one scale",
    # moved: before or after, the side that got `threshold`. equating: none, linear, logit, log or
    # ranks. correlation: of the earlier scores with the equated later ones.
    f"{_AUDITED} flag_rate_before:float flag_rate_after:float matched:bool moved threshold:float "
    "equating correlation:float",
)
_FLIP_SLICE = "change rank:int slice_by slice flips:int n:int p_adjusted:float"
FLIP_SLICES = Table(
    "flip_slices",
    "a slice that explains flips, or without a rank the rest",
    f"{_AUDITED} {_FLIP_SLICE}",
)
FLIP_SPOTS = Table(
    "flip_spots",
    "a describable set of texts that holds far more flips than the rest",
    # estimate, reference: the share that flips, of its texts that could and of the others. share:
    # of all such flips. These and n are from the half of the texts that the search did not see.
    # known: the groups, languages or variations (known_by) that account for it. outsized: the
    # much repeated texts, which the search left out.
    f"{_AUDITED} change rank:int description {_INTERVAL} reference:float share:float n:int "
    "p_adjusted:float known_by known:texts outsized:int",
)
FLIP_NOISE = Table(
    "flip_noise",
    "the flips of a moderator that varies, and how many its noise alone would give",
    f"{_AUDITED} flips:int n:int {_INTERVAL} second_answers:int p_adjusted:float "
    "beyond_noise:bool sentence",
)
CHANGE_NOTES = Table(
    "change_notes",
    "the cause of a change, or something to know about the data",
    f"{_AUDITED} audit kind sentence",
)
TRENDS = Table(
    "trends",
    "a slice's figure in one audit of a series",
    f"{_SLICE} metric audit position:int {_FIGURE} note new_texts:float level:float "
    "detectable:float wobble:float",
)
ALARMS = Table(
    "alarms",
    "a change in a series of audits",
    f"{_SLICE} metric since began earliest latest noticed before:float after:float n:int "
    "missing:int p_adjusted:float paired:bool note",
)
SERIES_DIFFERENCES = Table(
    "series_differences",
    "a difference in data or settings from the audit before",
    "audit subject what before after",
)
FLIPS = Table(
    "flips", "a text that two audits decide differently", f"{_AUDITED} {_FLIP}", sometimes="context"
)
DIFFERENCES = Table(
    "differences", "a difference in two audits' data or settings", "subject what before after"
)
MIGRATION = Table(
    "migration",
    "an old threshold and the candidate's match for it",
    "candidate category language target old_threshold:float new_threshold:float low:float "
    f"high:float old_rate:float new_rate:float {_FLIP_COUNTS} n:int missing:int new_category "
    "kappa:float fit nearest:bool note",
)
MIGRATION_RANKING = Table(
    "migration_ranking",
    "a candidate's rank",
    f"rank:int candidate basis {_FIGURE} behind:float behind_low:float behind_high:float "
    "still_flagged:float note",
)
MIGRATION_CHANGES = Table(
    "migration_changes",
    "a slice's change under a candidate",
    f"candidate slice_by slice {_CHANGE} explained:bool",
)
MIGRATION_FLIP_SLICES = Table(
    "migration_flip_slices",
    "a slice that explains a candidate's flips, or without a rank the rest",
    f"candidate {_FLIP_SLICE}",
)
MIGRATION_FLIPS = Table(
    "migration_flips",
    "a text that a candidate decides differently",
    f"candidate dataset {_FLIP}",
    sometimes="context",
)
TO_LABEL = Table(
    "to_label",
    "such a text that has no label",
    "dataset item_id text label:int8",
    sometimes="context",
)

# `cascade`
_BAND = "pass_up_to:float remove_above:float"
CASCADE = Table(
    "cascade",
    "a band of first scores that go on to the second moderator, the chosen band first",
    # pass_up_to: blank if nothing passes unasked. Prices and costs: US dollars for 1,000 texts.
    # note: why fpr and fnr are blank, or why a dataset has no band.
    f"dataset first then {_BAND} chosen:bool "
    + " ".join(
        f"{name}:float {name}_low:float {name}_high:float"
        for name in ("sent_on", "cost_per_1000", "fpr", "fnr", "newly_flagged", "escaped")
    )
    + " characters_sent_on:float first_price:float then_price:float n:int missing:int note",
)
CASCADE_CHANGES = Table(
    "cascade_changes",
    "a slice's rate under the chosen band, less that under the second moderator alone",
    f"dataset slice_by slice metric alone:float cascade:float {_FIGURE} p:float p_adjusted:float "
    "note",
)
CASCADE_CURVE = Table(
    "cascade_curve",
    "a slice's rate under a band, or without one under the second moderator alone",
    f"dataset {_BAND} slice_by slice metric {_FIGURE} note",
)
CASCADE_NOTES = Table(
    "cascade_notes", "a warning about a cascade, or what it assumes", "dataset kind sentence"
)
CASCADE_TEXTS = Table(
    "cascade_texts",
    "a text's way through the chosen cascade",
    "dataset item_id held_out:bool route flagged:bool",
)
