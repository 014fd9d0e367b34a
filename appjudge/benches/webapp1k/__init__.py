"""WebApp1K (arXiv 2408.00019): a Jest file is the prompt, and a solution passes when the whole file does."""
