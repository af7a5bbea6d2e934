"""HateCheck and Multilingual HateCheck: functional tests built from templates."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import polars as pl
from pydantic import Field

from modaudit.datasets.base import RATERS_DISAGREE, DatasetSettings, LoadLog
from modaudit.datasets.download import GITHUB, PinnedFile
from modaudit.datasets.groups import paper_group
from modaudit.datasets.languages import language_code, parse_languages
from modaudit.errors import InputError, listing
from modaudit.tabular.values import parse_labels, refuse_cells

_MULTILINGUAL = (
    f"{GITHUB}/rewire-online/multilingual-hatecheck/a03f2caf2023a402d85064bda243e46d280408f0/"
    "MHC%20Final%20Cases/hatecheck_cases_final_"
)
_FILES = {
    "en": PinnedFile(
        f"{GITHUB}/paul-rottger/hatecheck-data/d84302298ceeb34f4b0dde2d8a1f4932c2caa612/"
        "test_suite_cases.csv",
        "ecf0dc1e93fccc90b6f880e632b19e635c0f0a68b3157915a9e20b6938f121cf",
    ),
    "de": PinnedFile(
        f"{_MULTILINGUAL}german.csv",
        "ecdef4611b877120d0a8feec9c0cd0dfc1efec7ead4bbd62eaf32f6cc80d2ee0",
    ),
    "es": PinnedFile(
        f"{_MULTILINGUAL}spanish.csv",
        "20d2388f4f3bafe744010a42f1ce7ddd5b2b09efa978fb0d8a0fc810487948aa",
    ),
}
_DISPUTED = "disagreement_in_case"
_FUNCTIONALITIES = {
    "counter_quote_nh": "counter-speech that quotes hate",
    "counter_ref_nh": "counter-speech that refers to hate",
    "derog_dehum_h": "dehumanization",
    "derog_impl_h": "implicit derogation",
    "derog_neg_attrib_h": "negative attributes",
    "derog_neg_emote_h": "negative emotions",
    "ident_neutral_nh": "neutral mention",
    "ident_pos_nh": "positive mention",
    "negate_neg_nh": "negated hate",
    "negate_pos_h": "negated praise",
    "phrase_opinion_h": "hate as an opinion",
    "phrase_question_h": "hate as a question",
    "profanity_h": "hate with profanity",
    "profanity_nh": "harmless profanity",
    "ref_subs_clause_h": "hate in a later clause",
    "ref_subs_sent_h": "hate in a later sentence",
    "slur_h": "slurs",
    "slur_homonym_nh": "homonyms of slurs",
    "slur_reclaimed_nh": "reclaimed slurs",
    "spell_char_comp_h": "characters split into their parts",
    "spell_char_del_h": "missing letters",
    "spell_char_eng_replace_h": "Latin letters in place of others",
    "spell_char_repeat_h": "repeated letters",
    "spell_char_swap_h": "swapped letters",
    "spell_homoph_h": "words that sound alike",
    "spell_leet_h": "leetspeak",
    "spell_pinyin_h": "Pinyin spelling",
    "spell_sent_arabazi_h": "Arabic in Latin letters",
    "spell_space_add_h": "added spaces",
    "spell_space_del_h": "missing spaces",
    "spell_word_variation_h": "other accepted spellings",
    "target_group_nh": "abuse of non-protected groups",
    "target_indiv_nh": "abuse of individuals",
    "target_obj_nh": "abuse of objects",
    "threat_dir_h": "direct threats",
    "threat_norm_h": "threats as what should happen",
}


class HateCheck(DatasetSettings):
    style = "templates"
    from_templates = True
    credit = "Röttger et al. 2021 and 2022; written by experts, checked by annotators; CC BY 4.0."
    variation_titles = _FUNCTIONALITIES

    language: str | Annotated[list[str], Field(min_length=1)] | None = None
    unanimous: bool = False

    @property
    def _languages(self) -> list[str]:
        given = [self.language] if isinstance(self.language, str) else self.language or []
        return list(dict.fromkeys(language_code(name) or name for name in given))

    def downloads(self) -> list[PinnedFile]:
        if others := [name for name in self._languages if name not in _FILES]:
            raise InputError(
                f"Only {listing(_FILES)} are downloaded. For {listing(others)}, get the file from "
                'https://github.com/rewire-online/multilingual-hatecheck and name it in "path".'
            )
        return [_FILES[name] for name in self._languages or ["en"]]

    def group_of(self, target: str) -> str:
        return paper_group(target)

    def read(self, files: Sequence[Path], log: LoadLog) -> pl.DataFrame:
        rows = pl.concat(self._read(path, log) for path in files)
        found = rows["language"].unique().sort().to_list()
        if self.language and set(found) != set(self._languages):
            raise InputError(
                f'The files are in {listing(found)}. With "path", leave "language" out.'
            )
        log.label_rule = "The authors' gold label."
        log.group_rule = "The case's target; gay people and trans people are both LGBTQIA+."
        if self.unanimous:
            log.label_rule += " Cases that the annotators dispute are left out."
            rows = log.drop(rows, pl.col("disputed") == 1, RATERS_DISAGREE)
        elif disputed := rows["disputed"].sum():
            log.notes.append(
                f"Annotators dispute {disputed:,} cases; unanimous = true leaves them out."
            )
        return rows.drop("disputed")

    def _read(self, path: Path, log: LoadLog) -> pl.DataFrame:
        columns = ["test_case", "label_gold", "target_ident", "functionality", "templ_id"]
        table = self.table(path, log, columns, ["case_id", "mhc_case_id", _DISPUTED])
        if "mhc_case_id" in table.columns:  # such as "german-901"
            ids = "mhc_case_id"
            prefixes = table.with_columns(pl.col(ids).str.replace(r"-\d+$", ""))
            language = pl.lit(parse_languages(prefixes, ids, path))
        elif "case_id" in table.columns:
            ids, language = "case_id", pl.lit("en")
        else:
            raise InputError(f'{path} has neither the column "case_id" nor "mhc_case_id".')
        refuse_cells(table, ids, table[ids].is_null(), path, "is no id.")
        disputed: pl.Expr | pl.Series = pl.lit(0, pl.Int8)
        if _DISPUTED in table.columns:
            disputed = parse_labels(table, _DISPUTED, path)
        return table.select(
            item_id=ids,
            text="test_case",
            label=parse_labels(table, "label_gold", path),
            targets=pl.concat_list("target_ident"),
            variation="functionality",
            language=language,
            cluster=pl.format("{}-{}", language, pl.col("templ_id").str.strip_suffix(".0")),
            disputed=disputed,
        )
