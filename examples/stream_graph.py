"""Stream the LangGraph graph's nodes as they finish with one app."""

from score_in_memory import PAGE, TASK

import appjudge

with appjudge.Judge() as judge:
    for event in judge.graph.stream({"task": TASK, "app": PAGE.replace("STEP", "1")}, stream_mode="updates"):
        for node, update in event.items():
            print(node, "->", update["result"].outcome if node == "aggregate" else ", ".join(update))
