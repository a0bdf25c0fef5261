-- A store of format 1, with three instances of the tests' Order machine.
CREATE TABLE fsmgen_format (
    version integer NOT NULL
);
CREATE TABLE fsmgen_history (
    instance bigint NOT NULL,
    number bigint NOT NULL,
    "time" double precision NOT NULL,
    version integer NOT NULL,
    cause text NOT NULL,
    source text NOT NULL,
    target text NOT NULL,
    jobs text,
    note text,
    key text,
    data text
);
CREATE TABLE fsmgen_instances (
    serial bigint NOT NULL,
    machine text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    state text NOT NULL COLLATE pg_catalog."C",
    active text NOT NULL,
    steps bigint NOT NULL,
    created double precision NOT NULL,
    updated double precision NOT NULL,
    due double precision,
    fault text,
    agenda text NOT NULL,
    data text NOT NULL
);
ALTER TABLE fsmgen_instances ALTER COLUMN serial ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME fsmgen_instances_serial_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE fsmgen_jobs (
    instance bigint NOT NULL,
    token bigint NOT NULL,
    machine text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    name text NOT NULL,
    due double precision,
    attempts integer DEFAULT 0 NOT NULL,
    lease text,
    error text,
    effect text
);
CREATE TABLE fsmgen_keys (
    instance bigint NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    "time" double precision NOT NULL
);
INSERT INTO fsmgen_format VALUES (1);
INSERT INTO fsmgen_history VALUES (1, 1, 1000000, 1, 'start', '', 'Open.Unpaid', NULL, NULL, NULL, '{"machine":"Order","version":null,"state":{"state":"Open.Unpaid","context":{"notes":[]}}}');
INSERT INTO fsmgen_history VALUES (2, 1, 1000000, 1, 'start', '', 'Open.Unpaid', NULL, NULL, NULL, '{"machine":"Order","version":null,"state":{"state":"Open.Unpaid","context":{"notes":[]}}}');
INSERT INTO fsmgen_history VALUES (3, 1, 1000000, 1, 'start', '', 'Open.Unpaid', NULL, NULL, NULL, '{"machine":"Order","version":null,"state":{"state":"Open.Unpaid","context":{"notes":[]}}}');
INSERT INTO fsmgen_history VALUES (3, 2, 1000000, 1, 'outside', 'Open.Unpaid', 'Open.Unpaid', 'email', NULL, 'hook-1', '{"event":"note","text":"Grüße"}');
INSERT INTO fsmgen_history VALUES (2, 2, 1000000, 1, 'outside', 'Open.Unpaid', 'Open.Charging', 'charge', NULL, NULL, '{"event":"pay","amount":5}');
INSERT INTO fsmgen_history VALUES (2, 3, 1000000, 1, 'outside', 'Open.Charging', 'Open.Charging', NULL, 'deferred', NULL, '{"event":"ship"}');
INSERT INTO fsmgen_instances OVERRIDING SYSTEM VALUE VALUES (1, 'Order', 'waiting', 1, 'Open.Unpaid', '["Open","Open.Unpaid"]', 1, 1000000, 1000000, 1003600, NULL, '{"format":1,"token":1,"alarms":[{"time":1003600.0,"token":1,"cause":"timer","event":{"event":"Open.Unpaid.timeout"},"owner":"Open.Unpaid.timeout","visit":1}],"visits":{"Open.Unpaid.timeout":1}}', '{"machine":"Order","version":null,"state":{"state":"Open.Unpaid","context":{"notes":[]}}}');
INSERT INTO fsmgen_instances OVERRIDING SYSTEM VALUE VALUES (3, 'Order', 'parked', 1, 'Open.Unpaid', '["Open","Open.Unpaid"]', 2, 1000000, 1000000, 1003600, NULL, '{"format":1,"token":3,"alarms":[{"time":1003600.0,"token":1,"cause":"timer","event":{"event":"Open.Unpaid.timeout"},"owner":"Open.Unpaid.timeout","visit":1}],"visits":{"Open.Unpaid.timeout":1}}', '{"machine":"Order","version":null,"state":{"state":"Open.Unpaid","context":{"notes":["Grüße"]}}}');
INSERT INTO fsmgen_instances OVERRIDING SYSTEM VALUE VALUES (2, 'Order', 'charging', 1, 'Open.Charging', '["Open","Open.Charging"]', 3, 1000000, 1000000, 1000300, NULL, '{"format":1,"token":5,"alarms":[{"time":1000300.0,"token":4,"cause":"timer","event":{"event":"Open.Charging.timeout"},"owner":"Open.Charging.timeout","visit":4}],"deferred":[{"time":1000000.0,"token":5,"cause":"deferred","event":{"event":"ship"}}],"tasks":{"charge":{"token":3,"effect":{"effect":"run charge","amount":5}}},"visits":{"charge":3,"Open.Charging.timeout":4}}', '{"machine":"Order","version":null,"state":{"state":"Open.Charging","amount":5,"context":{"notes":[]}}}');
INSERT INTO fsmgen_jobs VALUES (3, 3, 'Order', 1, 'email', NULL, 1, NULL, 'ConnectionError: the line is down', '{"effect":"email","text":"Grüße"}');
INSERT INTO fsmgen_jobs VALUES (2, 3, 'Order', 1, 'charge', 1000030, 1, 'b920bcdd5250ae2e', NULL, NULL);
INSERT INTO fsmgen_keys VALUES (3, 'hook-1', 1000000);
SELECT pg_catalog.setval('fsmgen_instances_serial_seq', 3, true);
ALTER TABLE ONLY fsmgen_history
    ADD CONSTRAINT fsmgen_history_pkey PRIMARY KEY (instance, number);
ALTER TABLE ONLY fsmgen_instances
    ADD CONSTRAINT fsmgen_instances_machine_id_key UNIQUE (machine, id);
ALTER TABLE ONLY fsmgen_instances
    ADD CONSTRAINT fsmgen_instances_pkey PRIMARY KEY (serial);
ALTER TABLE ONLY fsmgen_jobs
    ADD CONSTRAINT fsmgen_jobs_pkey PRIMARY KEY (instance, token);
ALTER TABLE ONLY fsmgen_keys
    ADD CONSTRAINT fsmgen_keys_pkey PRIMARY KEY (instance, key);
CREATE INDEX fsmgen_instances_due ON fsmgen_instances USING btree (machine, due) WHERE (due IS NOT NULL);
CREATE INDEX fsmgen_instances_state ON fsmgen_instances USING btree (machine, state, id);
CREATE INDEX fsmgen_jobs_due ON fsmgen_jobs USING btree (machine, due, instance, token) WHERE (due IS NOT NULL);
