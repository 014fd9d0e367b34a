"""The agents that come with appjudge."""

from appjudge.agents.code_review.agent import CodeReviewAgent
from appjudge.agents.dynamic.agent import DynamicAgent
from appjudge.agents.static_dom import StaticDomAgent

CODE_REVIEW, STATIC_DOM, DYNAMIC = AGENTS = CodeReviewAgent(), StaticDomAgent(), DynamicAgent()
