from pairflow.jobs import carry_out
from pairflow.sources.synthetic import generate

carry_out(generate)
