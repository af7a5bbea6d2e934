"""The name under which `audit.saving` imports the file name of the codings."""

from modaudit.results.layout import CODINGS_FILE

FILE = CODINGS_FILE
