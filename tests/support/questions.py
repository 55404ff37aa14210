"""A project that asks every kind of question."""

TOPICS = {"name": "topics", "kind": "tags", "classes": ["billing", "bug", "login"]}
SEVERITY = {"name": "severity", "kind": "rating", "classes": ["1", "2", "3", "4", "5"]}
TEAM = {"name": "team", "kind": "choice", "classes": ["sales", "support"]}
BETTER = {"name": "better", "kind": "pair"}
WHY = {"name": "why", "kind": "text", "required": False}
EVERY_KIND = [TOPICS, SEVERITY, BETTER, WHY]
USUAL = {"topics": ["bug"], "severity": "4", "better": "tie"}


def compared(name, **fields) -> dict:
    candidates = [{"system": "m1", "text": "first"}, {"system": "m2", "text": "second"}]
    return {"id": str(name), "text": f"ticket {name}", "candidates": candidates} | fields


def side_of(task: dict, text: str) -> str:
    """What an annotator answers to choose this candidate."""
    return "ab"[[each["text"] for each in task["item"]["candidates"]].index(text)]
