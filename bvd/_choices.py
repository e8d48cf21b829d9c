"""The values that options may take. The command lists them without loading NumPy."""

from typing import Literal

Loss = Literal["zero_one", "costs", "kohavi_wolpert", "squared", "absolute", "log", "brier"]
Ties = Literal["average", "lowest"]

LOSSES: dict[str, Loss] = {
    "zero_one": "zero_one",
    "squared": "squared",
    "absolute": "absolute",
    "log": "log",
    "brier": "brier",
}
LABEL_LOSSES = ("zero_one", "costs")
VALUE_LOSSES = ("squared", "absolute")
TIE_RULES = ("average", "lowest")
NAN_POLICIES = ("raise", "omit")
