# The options for judging the tutorial's apps with a model: --config examples/tutorial/appjudge.yaml
model: anthropic/claude-sonnet-5-5
max_cost: 2
