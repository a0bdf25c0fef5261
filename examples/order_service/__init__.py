"""An order service on FastAPI, with webhooks, expiry and a second version."""
