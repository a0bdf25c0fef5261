-- A store of format 1, with three instances of the tests' Order machine.
BEGIN TRANSACTION;
CREATE TABLE fsmgen_format (version INTEGER NOT NULL);
INSERT INTO "fsmgen_format" VALUES(1);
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
) WITHOUT ROWID;
INSERT INTO "fsmgen_history" VALUES(1,1,1000000.0,1,'start','','Open.Unpaid',NULL,NULL,NULL,'{"machine":"Order","version":null,"state":{"state":"Open.Unpaid","context":{"notes":[]}}}');
INSERT INTO "fsmgen_history" VALUES(2,1,1000000.0,1,'start','','Open.Unpaid',NULL,NULL,NULL,'{"machine":"Order","version":null,"state":{"state":"Open.Unpaid","context":{"notes":[]}}}');
INSERT INTO "fsmgen_history" VALUES(2,2,1000000.0,1,'outside','Open.Unpaid','Open.Charging','charge',NULL,NULL,'{"event":"pay","amount":5}');
INSERT INTO "fsmgen_history" VALUES(2,3,1000000.0,1,'outside','Open.Charging','Open.Charging',NULL,'deferred',NULL,'{"event":"ship"}');
INSERT INTO "fsmgen_history" VALUES(3,1,1000000.0,1,'start','','Open.Unpaid',NULL,NULL,NULL,'{"machine":"Order","version":null,"state":{"state":"Open.Unpaid","context":{"notes":[]}}}');
INSERT INTO "fsmgen_history" VALUES(3,2,1000000.0,1,'outside','Open.Unpaid','Open.Unpaid','email',NULL,'hook-1','{"event":"note","text":"Grüße"}');
CREATE TABLE fsmgen_instances (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    machine TEXT NOT NULL,
    id TEXT NOT NULL,
    version INTEGER NOT NULL,
    state TEXT NOT NULL,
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
INSERT INTO "fsmgen_instances" VALUES(1,'Order','waiting',1,'Open.Unpaid','["Open","Open.Unpaid"]',1,1000000.0,1000000.0,1003600.0,NULL,'{"format":1,"token":1,"alarms":[{"time":1003600.0,"token":1,"cause":"timer","event":{"event":"Open.Unpaid.timeout"},"owner":"Open.Unpaid.timeout","visit":1}],"visits":{"Open.Unpaid.timeout":1}}','{"machine":"Order","version":null,"state":{"state":"Open.Unpaid","context":{"notes":[]}}}');
INSERT INTO "fsmgen_instances" VALUES(2,'Order','charging',1,'Open.Charging','["Open","Open.Charging"]',3,1000000.0,1000000.0,1000300.0,NULL,'{"format":1,"token":5,"alarms":[{"time":1000300.0,"token":4,"cause":"timer","event":{"event":"Open.Charging.timeout"},"owner":"Open.Charging.timeout","visit":4}],"deferred":[{"time":1000000.0,"token":5,"cause":"deferred","event":{"event":"ship"}}],"tasks":{"charge":{"token":3,"effect":{"effect":"run charge","amount":5}}},"visits":{"charge":3,"Open.Charging.timeout":4}}','{"machine":"Order","version":null,"state":{"state":"Open.Charging","amount":5,"context":{"notes":[]}}}');
INSERT INTO "fsmgen_instances" VALUES(3,'Order','parked',1,'Open.Unpaid','["Open","Open.Unpaid"]',2,1000000.0,1000000.0,1003600.0,NULL,'{"format":1,"token":3,"alarms":[{"time":1003600.0,"token":1,"cause":"timer","event":{"event":"Open.Unpaid.timeout"},"owner":"Open.Unpaid.timeout","visit":1}],"visits":{"Open.Unpaid.timeout":1}}','{"machine":"Order","version":null,"state":{"state":"Open.Unpaid","context":{"notes":["Grüße"]}}}');
CREATE TABLE fsmgen_jobs (
    instance BIGINT NOT NULL,
    token BIGINT NOT NULL,
    machine TEXT NOT NULL,
    version INTEGER NOT NULL,
    name TEXT NOT NULL,
    due DOUBLE PRECISION,
    attempts INTEGER NOT NULL DEFAULT 0,
    lease TEXT,
    error TEXT,
    effect TEXT,
    PRIMARY KEY (instance, token)
) WITHOUT ROWID;
INSERT INTO "fsmgen_jobs" VALUES(2,3,'Order',1,'charge',1000030.0,1,'5d7b5dea3d68551e',NULL,NULL);
INSERT INTO "fsmgen_jobs" VALUES(3,3,'Order',1,'email',NULL,1,NULL,'ConnectionError: the line is down','{"effect":"email","text":"Grüße"}');
CREATE TABLE fsmgen_keys (
    instance BIGINT NOT NULL,
    key TEXT NOT NULL,
    time DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (instance, key)
) WITHOUT ROWID;
INSERT INTO "fsmgen_keys" VALUES(3,'hook-1',1000000.0);
CREATE INDEX fsmgen_instances_state ON fsmgen_instances (machine, state, id);
CREATE INDEX fsmgen_instances_due ON fsmgen_instances (machine, due)
    WHERE due IS NOT NULL;
CREATE INDEX fsmgen_jobs_due ON fsmgen_jobs (machine, due, instance, token)
    WHERE due IS NOT NULL
;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('fsmgen_instances',3);
COMMIT;
