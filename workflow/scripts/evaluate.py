from pairflow.evaluate import evaluate
from pairflow.jobs import carry_out

carry_out(evaluate)
