"""One small interface over the openai and anthropic SDKs, with bounded retries and an account of the cost."""
