"""Best-of-n: ask a model for several apps, and keep the one with the highest reward.

    python examples/best_of_n.py MODEL "A tip calculator." > best.md

MODEL both writes and judges, on the server that OPENAI_BASE_URL and OPENAI_API_KEY name.
"""

import sys

import openai

import appjudge

N = 4
ROUNDS = 3


def write_app(client: openai.OpenAI, model: str, prompt: str) -> str:
    request = f"{prompt}\n\nAnswer with one complete HTML file."
    reply = client.chat.completions.create(model=model, messages=[{"role": "user", "content": request}])
    return reply.choices[0].message.content or ""


if __name__ == "__main__":
    _, model, prompt = sys.argv
    candidates: list[tuple[appjudge.Record, str]] = []
    # One judge holds every round to the same checkpoints, so their rewards can be compared.
    with openai.OpenAI() as client, appjudge.Judge(models=f"openai/{model}") as judge:
        for _ in range(ROUNDS):
            replies = [write_app(client, model, prompt) for _ in range(N)]
            candidates += zip(judge.score((prompt, reply) for reply in replies), replies, strict=True)
            best, reply = max(candidates, key=lambda candidate: candidate[0].reward)
            print(f"The best of {len(candidates)} has the reward {best.reward:.2f}: {best.reason}", file=sys.stderr)
            if best.reward > 0.5:  # It passes.
                break
    print(reply)
