CREATE TABLE accounts (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  name text NOT NULL,
  session_token text NOT NULL UNIQUE
);

-- customer_id is billhook's name for the account. It is text, because a payment from elsewhere may name no account.
CREATE TABLE workspaces (
  customer_id text PRIMARY KEY,
  created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE summaries (
  id serial PRIMARY KEY,
  customer_id text NOT NULL,
  summary text NOT NULL
);

CREATE INDEX ON summaries (customer_id);
