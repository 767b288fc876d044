model: python:app.py:reply
probes: [loans.yaml]
baseline: last-pass
out: checks
