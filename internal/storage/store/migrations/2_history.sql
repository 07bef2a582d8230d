-- time and expires are Unix times in microseconds.
CREATE TABLE history (
    kind      {text} NOT NULL,
    time      BIGINT NOT NULL,
    id        {text} NOT NULL,
    expires   BIGINT NOT NULL,
    principal {text} NOT NULL,
    service   {text} NOT NULL,
    operation {text} NOT NULL,
    outcome   {text} NOT NULL,
    payload   {blob} NOT NULL,
    PRIMARY KEY (kind, time, id)
);

-- The sort key follows each label, so a page is read without sorting. The less selective labels come last,
-- so a query on several labels skips rows within the index.
CREATE INDEX history_principal ON history (kind, principal, time, id, operation, service, outcome);
CREATE INDEX history_operation ON history (kind, operation, time, id, service, outcome);
CREATE INDEX history_service ON history (kind, service, time, id, outcome);
CREATE INDEX history_outcome ON history (kind, outcome, time, id);
