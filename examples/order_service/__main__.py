"""Serve orders on this machine: python -m examples.order_service

Stop it whenever you like: orders expire, and mail goes out, once it is back.
"""

import argparse
import secrets
import shlex
import sys

from examples.order_service.shop import DATA, Shop, open_store

GUIDE = """\
Place an order, then pay for it within 30 minutes, as often as you like:
  curl {url}/orders -H 'Content-Type: application/json' \\
    -d '{{"email": "ann@example.org", "item": "tea"}}'
  curl {url}/webhooks/payment -H 'Content-Type: application/json' \\
    -H "Authorization: Bearer $(cat {token})" \\
    -d '{{"id": "payment-1", "order": "ITS ID", "amount": "4.50"}}'
  fsmgen instances {database}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8000)
    port = parser.parse_args().port
    try:
        import uvicorn

        from examples.order_service.service import create_app
    except ModuleNotFoundError:
        sys.exit("The service needs two more packages: pip install fastapi uvicorn")

    store, file = open_store(), DATA / "webhook-token"
    file.touch(0o600)
    if not (token := file.read_text().strip()):
        file.write_text(token := secrets.token_hex(16))
    paths = {"token": file, "database": DATA / "orders.db"}
    quoted = {name: shlex.quote(str(path)) for name, path in paths.items()}
    print(GUIDE.format(url=f"http://127.0.0.1:{port}", **quoted), flush=True)
    uvicorn.run(create_app(store, Shop(), token), port=port)


if __name__ == "__main__":
    main()
