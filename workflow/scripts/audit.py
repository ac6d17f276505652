from pairflow.auditing.stage import audit
from pairflow.jobs import carry_out

carry_out(audit)
