"""The HTTP API: Hindsight's routes and memsift's own. No rule and no SQL lives here."""
