name: memsift
description: Long-term memory that stays clean. Local, with no LLM key.
