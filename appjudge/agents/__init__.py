"""The agents gather evidence about an app. They give no verdicts."""
