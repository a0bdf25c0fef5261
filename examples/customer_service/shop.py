"""The shop's SQLite database: products, orders, refunds and the support inbox."""

from __future__ import annotations

import contextlib
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from generated.customer_service import Order, Refund

RETURN_DAYS = 30
# Larger refunds are for a person to decide.
MAX_REFUND_CENTS = 20_000

_TABLES = """
BEGIN IMMEDIATE;
CREATE VIRTUAL TABLE IF NOT EXISTS product_words
    USING fts5(name, tokenize = 'porter unicode61');
CREATE TABLE IF NOT EXISTS products (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, details TEXT NOT NULL,
    cents INTEGER NOT NULL, stock INTEGER NOT NULL);
CREATE TRIGGER IF NOT EXISTS index_product AFTER INSERT ON products BEGIN
    INSERT INTO product_words (rowid, name) VALUES (new.id, new.name); END;
CREATE TABLE IF NOT EXISTS orders (
    id TEXT PRIMARY KEY, customer TEXT NOT NULL, product INTEGER NOT NULL,
    cents INTEGER NOT NULL, status TEXT NOT NULL, delivered TEXT);
CREATE TABLE IF NOT EXISTS refunds (
    order_id TEXT PRIMARY KEY, cents INTEGER NOT NULL, key TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS inbox (
    key TEXT PRIMARY KEY, customer TEXT NOT NULL, text TEXT NOT NULL);

INSERT OR IGNORE INTO products VALUES
    (1, 'Steel kettle', 'Holds 1.7 litres. Not for the dishwasher.', 3900, 12),
    (2, 'Stoneware mug', 'Holds 350 ml. Dishwasher safe.', 1200, 80),
    (3, 'Espresso machine', '15 bar, with a steam wand. Two years of warranty.', 54900, 0);
INSERT OR IGNORE INTO orders VALUES
    ('ORD-1001', 'ada', 1, 3900, 'delivered', date('now', '-3 days')),
    ('ORD-1002', 'ada', 2, 1200, 'on its way', NULL),
    ('ORD-1003', 'ada', 2, 1200, 'delivered', date('now', '-90 days')),
    ('ORD-1004', 'ada', 3, 54900, 'delivered', date('now', '-3 days')),
    ('ORD-2001', 'bo', 2, 1200, 'delivered', date('now', '-3 days'));
COMMIT;
"""


class Shop:
    """Opening a new file fills it with a few products and orders."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._transaction() as database:
            database.executescript(_TABLES)

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with contextlib.closing(sqlite3.connect(self._path)) as database, database:
            yield database

    def order(self, customer: str, order_id: str) -> Order | None:
        with self._transaction() as database:
            row = database.execute(
                "SELECT orders.id, customer, name, status, orders.cents"
                " FROM orders JOIN products ON products.id = product"
                " WHERE orders.id = ? AND customer = ?",
                (order_id, customer),
            ).fetchone()
        return Order(*row) if row else None

    def refund(self, order: Order, key: str) -> Refund:
        """Pay at most once. A retry with the same `key` gets the same answer."""
        with self._transaction() as database:
            database.execute(
                "INSERT OR IGNORE INTO refunds SELECT id, cents, ? FROM orders"
                " WHERE id = ? AND customer = ? AND status = 'delivered' AND cents <= ?"
                " AND julianday('now') - julianday(delivered) <= ?",
                (key, order.id, order.customer, MAX_REFUND_CENTS, RETURN_DAYS),
            )
            paid = database.execute(
                "SELECT key FROM refunds WHERE order_id = ?", (order.id,)
            ).fetchone()
            if paid is None:
                return Refund.DENIED
            database.execute(
                "UPDATE orders SET status = 'refunded' WHERE id = ?", (order.id,)
            )
        return Refund.PAID if paid[0] == key else Refund.ALREADY_PAID

    def products(self, question: str) -> tuple[str, ...]:
        """Descriptions of the products that the question names."""
        # In quotes, a word such as NOT or NEAR is only a word.
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question)[:200])
        with self._transaction() as database:
            rows = database.execute(
                "SELECT products.name, details, cents, stock FROM product_words"
                " JOIN products ON products.id = product_words.rowid"
                " WHERE product_words MATCH ? ORDER BY rank LIMIT 3",
                (words or '""',),
            ).fetchall()
        return tuple(
            f"{name}: {details} Price: {cents / 100:.2f}. In stock: {stock}."
            for name, details, cents, stock in rows
        )

    def tell_staff(self, customer: str, text: str, key: str) -> None:
        with self._transaction() as database:
            database.execute(
                "INSERT OR IGNORE INTO inbox VALUES (?, ?, ?)", (key, customer, text)
            )
