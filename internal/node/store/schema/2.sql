-- Money is in millionths of a millionth of a US dollar.

-- The terms repeat the signed offer, for lists and limits. A buyer of NULL marks a job of version 1
-- whose offer has not been read yet.
ALTER TABLE acpseller_jobs ADD COLUMN buyer TEXT;
ALTER TABLE acpseller_jobs ADD COLUMN amount BIGINT NOT NULL DEFAULT 0; -- the bits of an unsigned number
ALTER TABLE acpseller_jobs ADD COLUMN deadline BIGINT;
ALTER TABLE acpseller_jobs ADD COLUMN ran {bytes}; -- the model that was bound

ALTER TABLE acpseller_jobs ADD COLUMN excused INTEGER NOT NULL DEFAULT 0; -- attempts that do not count
ALTER TABLE acpseller_jobs ADD COLUMN spend BIGINT;
ALTER TABLE acpseller_jobs ADD COLUMN outgrown BIGINT NOT NULL DEFAULT 0; -- a share of the day's budget that was too small
ALTER TABLE acpseller_jobs ADD COLUMN not_before BIGINT NOT NULL DEFAULT 0;

-- These tell an outage from a job that is at fault itself.
ALTER TABLE acpseller_jobs ADD COLUMN faults INTEGER NOT NULL DEFAULT 0;
ALTER TABLE acpseller_jobs ADD COLUMN faulted_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE acpseller_jobs ADD COLUMN served_at BIGINT NOT NULL DEFAULT 0; -- the start of the last attempt that got an answer
ALTER TABLE acpseller_jobs ADD COLUMN blamed BOOLEAN NOT NULL DEFAULT FALSE;

CREATE INDEX acpseller_jobs_by_deadline ON acpseller_jobs (deadline) WHERE state = 'queued';

ALTER TABLE acpseller_attempts ADD COLUMN excused BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE acpseller_attempts ADD COLUMN account {bytes}; -- JSON
ALTER TABLE acpseller_attempts ADD COLUMN spend BIGINT;
ALTER TABLE acpseller_attempts ADD COLUMN allowance BIGINT NOT NULL DEFAULT 0; -- its share of the day's budget
ALTER TABLE acpseller_attempts ADD COLUMN cleared BOOLEAN NOT NULL DEFAULT FALSE; -- its folder is gone

ALTER TABLE acpseller_events ADD COLUMN detail {bytes}; -- JSON

CREATE TABLE acpseller_holds (
  agent    TEXT NOT NULL,
  worker   TEXT NOT NULL, -- empty where the hold is for all nodes
  reason   TEXT NOT NULL,
  message  {bytes} NOT NULL,
  faults   INTEGER NOT NULL,
  retry_at BIGINT NOT NULL,
  trial    BIGINT NOT NULL DEFAULT 0, -- the job that is trying the agent now
  PRIMARY KEY (agent, worker)
);

-- One row, for the current day in UTC.
CREATE TABLE acpseller_day (
  day       BIGINT NOT NULL,
  spend     BIGINT NOT NULL,
  exhausted BIGINT NOT NULL -- the daily budget whose rest proved too small for a job, or 0
);
INSERT INTO acpseller_day (day, spend, exhausted) VALUES (0, 0, 0);

-- A job that was removed stays here until its deadline, so that its offer cannot be run again.
CREATE TABLE acpseller_removed (
  id       {id} PRIMARY KEY,
  deadline BIGINT NOT NULL
);
