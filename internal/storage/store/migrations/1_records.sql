-- An SQLite file from before versioned migrations already has this table, and keeps its rows.
-- expires is a Unix time in milliseconds.
CREATE TABLE IF NOT EXISTS records_v1 (key {text} PRIMARY KEY, expires BIGINT NOT NULL, value {blob} NOT NULL);
CREATE INDEX IF NOT EXISTS records_v1_expires ON records_v1 (expires);
