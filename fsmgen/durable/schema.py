"""The tables. Every later release must open what these hold, so a change needs a new
`FORMAT` and a migration from this one.

`due` is when a worker should next look at a row. It is null while there is nothing to do
and its indexes leave nulls out, so waiting instances cost a worker nothing.
"""

FORMAT = 1

_TABLES = """
CREATE TABLE fsmgen_format (version INTEGER NOT NULL);

CREATE TABLE fsmgen_instances (
    serial {serial},
    machine {name} NOT NULL,
    id {name} NOT NULL,
    version INTEGER NOT NULL,
    state {name} NOT NULL,
    active TEXT NOT NULL,
    steps BIGINT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    updated DOUBLE PRECISION NOT NULL,
    due DOUBLE PRECISION,
    fault TEXT,
    agenda TEXT NOT NULL,
    data TEXT NOT NULL,
    UNIQUE (machine, id)
);
CREATE INDEX fsmgen_instances_state ON fsmgen_instances (machine, state, id);
CREATE INDEX fsmgen_instances_due ON fsmgen_instances (machine, due)
    WHERE due IS NOT NULL;

CREATE TABLE fsmgen_history (
    instance BIGINT NOT NULL,
    number BIGINT NOT NULL,
    time DOUBLE PRECISION NOT NULL,
    version INTEGER NOT NULL,
    cause TEXT NOT NULL,
    source TEXT NOT NULL,
    target TEXT NOT NULL,
    jobs TEXT,
    note TEXT,
    key TEXT,
    data TEXT,
    PRIMARY KEY (instance, number)
) {clustered};

CREATE TABLE fsmgen_keys (
    instance BIGINT NOT NULL,
    key {name} NOT NULL,
    time DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (instance, key)
) {clustered};

CREATE TABLE fsmgen_jobs (
    instance BIGINT NOT NULL,
    token BIGINT NOT NULL,
    machine {name} NOT NULL,
    version INTEGER NOT NULL,
    name TEXT NOT NULL,
    due DOUBLE PRECISION,
    attempts INTEGER NOT NULL DEFAULT 0,
    lease TEXT,
    error TEXT,
    effect TEXT,
    PRIMARY KEY (instance, token)
) {clustered};
CREATE INDEX fsmgen_jobs_due ON fsmgen_jobs (machine, due, instance, token)
    WHERE due IS NOT NULL
"""


def statements(*, serial: str, name: str, clustered: str) -> list[str]:
    """What sets up an empty database, given its words for the parts that differ."""
    tables = _TABLES.format(serial=serial, name=name, clustered=clustered)
    return [*tables.split(";"), f"INSERT INTO fsmgen_format VALUES ({FORMAT})"]
