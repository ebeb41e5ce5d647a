-- Times are Unix milliseconds by the database's clock. Text that a buyer or an agent wrote is kept
-- as bytes, since Postgres has no NUL in text.

CREATE TABLE acpseller_jobs (
  seq         {serial},
  id          {id} NOT NULL UNIQUE,
  state       TEXT NOT NULL CHECK (state IN ('offered', 'queued', 'running', 'done')),
  agent       TEXT NOT NULL,   -- agent and model are for lists; an attempt reads the offer
  model       {bytes} NOT NULL,
  attempts    INTEGER NOT NULL DEFAULT 0,
  ticket      BIGINT NOT NULL DEFAULT 0, -- the one River job that may start the next attempt
  lease_until BIGINT NOT NULL DEFAULT 0,
  cancelled   BOOLEAN NOT NULL DEFAULT FALSE,
  prompted    BOOLEAN NOT NULL DEFAULT FALSE,
  outcome     TEXT NOT NULL DEFAULT '',
  code        {bytes},
  offered_at  BIGINT NOT NULL,
  awarded_at  BIGINT,
  done_at     BIGINT
);
CREATE INDEX acpseller_jobs_by_state ON acpseller_jobs (state, seq);

-- Rows are only ever added, so the key allows one offer, one award and one receipt to a job.
CREATE TABLE acpseller_documents (
  job  BIGINT NOT NULL REFERENCES acpseller_jobs (seq) ON DELETE CASCADE,
  name TEXT NOT NULL,
  body {bytes} NOT NULL,
  PRIMARY KEY (job, name)
);

CREATE TABLE acpseller_attempts (
  job        BIGINT NOT NULL REFERENCES acpseller_jobs (seq) ON DELETE CASCADE,
  attempt    INTEGER NOT NULL,
  node       TEXT NOT NULL,
  dir        {bytes} NOT NULL,
  started_at BIGINT NOT NULL,
  ended_at   BIGINT,
  outcome    TEXT NOT NULL DEFAULT '',
  code       {bytes},
  PRIMARY KEY (job, attempt)
);

CREATE TABLE acpseller_events (
  seq     {serial},
  job     BIGINT NOT NULL REFERENCES acpseller_jobs (seq) ON DELETE CASCADE,
  attempt INTEGER NOT NULL,
  type    TEXT NOT NULL,
  text    {bytes}
);
CREATE INDEX acpseller_events_by_job ON acpseller_events (job, seq);
