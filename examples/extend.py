"""A check, an evidence agent and a model client of your own. Run it as: python examples/extend.py PAGE.html PROMPT"""

import base64
import os
import sys
from pathlib import Path

import httpx

import appjudge
from appjudge import AppContext, Checked, Completion, Evidence, Observation, Prompt, Tokens


class NoLoremIpsum:
    """A check: an app that shows filler text fails."""

    name, dimension, critical = "no_filler", "static", True

    async def run(self, context: AppContext, evidence: Evidence) -> Checked:
        filler = [line for line in evidence.opening.snapshot.lines if "lorem ipsum" in line.lower()]
        return Checked(not filler, f"it shows {filler[0]}" if filler else "")


class TabOrder:
    """An evidence agent: it tells the judges where the Tab key goes."""

    name = "keyboard"

    async def gather(self, context: AppContext, evidence: Evidence) -> list[Observation]:
        stops = []
        async with context.open() as page:
            for _ in range(5):
                await page.run([appjudge.Step(do="press", value="Tab")])
                stops.append(await page.evaluate("document.activeElement.tagName"))
            return [Observation(text=f"Tab moves through {', '.join(stops)}.", screenshot=await page.screenshot())]


class Ollama:
    """A model client for Ollama's own API. The model must take images."""

    name = os.environ.get("OLLAMA_MODEL", "gemma3:27b")

    async def complete(self, prompt: Prompt, schema: dict | None, max_tokens: int) -> Completion:
        images = [base64.b64encode(image.jpeg).decode() for image in prompt.images]
        messages = [{"role": "system", "content": prompt.instructions}]
        messages += [{"role": "user", "content": prompt.text, "images": images}]
        body = {"model": self.name, "messages": messages, "format": schema, "stream": False}
        async with httpx.AsyncClient(base_url=os.environ.get("OLLAMA_URL", "http://127.0.0.1:11434")) as http:
            response = await http.post("/api/chat", json=body | {"options": {"num_predict": max_tokens}}, timeout=None)
        reply = response.raise_for_status().json()
        return Completion(reply["message"]["content"], Tokens(reply["prompt_eval_count"], reply["eval_count"]))


if __name__ == "__main__":
    with appjudge.Judge(models=[Ollama()], agents=[TabOrder()], checks=[NoLoremIpsum()]) as judge:
        (record,) = judge.score([(sys.argv[2], Path(sys.argv[1]))])
    print(f"{record.outcome}: {record.reason}")
