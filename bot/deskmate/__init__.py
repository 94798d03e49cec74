"""Deskmate: a Slack bot whose agents answer within hard limits and show their work."""

import os

# These libraries would otherwise call home or print banners. They read the switches on import.
for _switch in (
    "PYDANTIC_AI_NO_VERSION_CHECK",
    "PYDANTIC_AI_NO_BANNER",
    "HF_HUB_DISABLE_TELEMETRY",
    "ORT_DISABLE_TELEMETRY",
):
    os.environ.setdefault(_switch, "1")

# A search is too small to share out, and the spare threads would spin while other runs need the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
