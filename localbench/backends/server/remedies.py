"""What to do about a failure that stops the work, for one served model."""

import re

from localbench.backends.failures import REMEDIES, Cause
from localbench.backends.server.address import Address

# The judge of MT-Bench's published scores, under all its names.
_FIRST_GPT_4 = re.compile(r"(openai/)?gpt-4(-32k)?(-0314|-0613)?")
_OTHER_JUDGE = (
    "Name another judge with --judge (--judge-model in the fastchat commands). Its scores are "
    "not comparable with the published MT-Bench scores, or with those of any other judge."
)


def remedies(address: Address) -> dict[Cause, str]:
    variable = address.key_variable
    no_key = "No key was sent. Name the variable that holds one in the api_key_env option."
    found = {
        Cause.BAD_KEY: f"Check the key in {variable}." if variable else no_key,
        Cause.FORBIDDEN: f"Check the key in {variable}, and that it may use this model."
        if variable
        else no_key,
    }
    if _FIRST_GPT_4.fullmatch(address.served_name):
        # A retired model often gets the same reply as a mistyped one.
        likely = "OpenAI is reported to have retired this model on 2026-10-23."
        found[Cause.NO_MODEL] = f"{likely} {_OTHER_JUDGE}"
        found[Cause.RETIRED] = f"The service has retired this model. {_OTHER_JUDGE}"
    else:
        found[Cause.NO_MODEL] = f"{REMEDIES[Cause.NO_MODEL]} A hosted model may have been retired."
    return found
