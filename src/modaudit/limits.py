"""Sizes past which input is refused. Each is well above what real audits bring."""

MIB = 1024**2
GIB = 1024**3

TEXT_CHARACTERS = 1_000_000
DATA_FILE_BYTES = 4 * GIB
SETTINGS_FILE_BYTES = 1 * MIB
JSON_NESTING = 64
ARCHIVE_EXPANDED_BYTES = 1 * GIB
REPLY_BYTES = 16 * MIB
ARCHIVE_RATIO = 200  # expanded size to packed size; text packs about 3 to 20 times
JSON_DOCUMENT_BYTES = 32 * MIB  # a file that is parsed whole
ROW_CHARACTERS = 8_000_000
TABLE_COLUMNS = 20_000
GROUPS = 2_000
TABLE_ROWS = 10_000_000
TABLE_TEXT_BYTES = 2 * GIB  # in the columns that are read
LEXICON_CHARACTERS = 40_000  # in all terms and twins, which become one regular expression
REASON_CHARACTERS = 2_000  # kept of a model's reason
LEXICON_FORMS = 100_000  # of the terms of a language other than English
NOTE_CHARACTERS = 10_000
CODER_NAME_CHARACTERS = 100
SHEET_BYTES = 256 * MIB  # of labels
QUERIES_PER_TEXT = 2**16
WORD_QUERIES = 100_000
BUNDLE_EXPANDED_BYTES = 16 * GIB
BUNDLE_MEMBERS = 10_000
FIGURE_STREAM_BYTES = 16 * MIB
