"""TextWorld games for `thoughtloop eval --env`. Needs: pip install textworld

    python textworld_bridge.py make FOLDER COUNT    writes cooking games, and FOLDER/tasks.jsonl
    python textworld_bridge.py                      plays the `game` of each task

For example:

    python textworld_bridge.py make games 20
    thoughtloop eval games/tasks.jsonl --env "python textworld_bridge.py" --max-steps 30

To attach another environment, keep `serve` and replace `Game`. Neither of these two has been run live, and both need
data that is downloaded separately:

- ALFWorld: each task names one game. On reset, open it in ALFWorld's text environment and return its first text, which
  has the goal. On step, pass `action` on. The reward is 1 once the game is won.
- WebShop: each task names a session. On reset, return the instruction as `task`, and `tools` named search and click.
  On step, pass on `tool[action]`. The reward is the purchase's score. bench/replay/shop.mjs does this over recorded
  pages.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import textworld

INFOS = textworld.EnvInfos(objective=True, description=True, won=True, max_score=True, command_templates=True)
# These speak to the interpreter, not to the game. Some write files.
META = {"save", "restore", "restart", "quit", "q", "undo", "script", "transcript", "unscript", "noscript"}


def clean(text):
    """Drops the prompt and its status line, whose count of moves would make every repeat look new."""
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"\n>[^\n]*$", "", text)).strip()


class Game:
    def __init__(self, task):
        self.env = textworld.start(task["game"], request_infos=INFOS)
        self.state = self.env.reset()

    def opening(self):
        commands = ", ".join(re.sub(r"\{\w+\}", "X", template) for template in self.state["command_templates"])
        commands = ", ".join(dict.fromkeys(commands.split(", ")))
        return {
            "task": self.state["objective"],
            "observation": clean(self.state["description"]),
            "tools": {"act": f"Give one command to the game, with a thing's name for each X: {commands}."},
        }

    def step(self, action):
        words = re.findall(r"[a-z0-9'-]+", action.lower()[:150])
        done = False
        if words and not META.intersection(words):
            self.state, _, done = self.env.step(" ".join(words))
            observation = clean(self.state.feedback)
        else:
            observation = "That is not a command in this game."
        # Only a win is a success, whatever the points.
        points = max(0, self.state["score"]) / (self.state["max_score"] or 1)
        return {"observation": observation, "reward": 1 if self.state["won"] else min(points, 0.99), "done": bool(done)}


def serve():
    game = None
    for line in sys.stdin:
        request = json.loads(line)
        try:
            if request["type"] == "reset":
                if game:
                    game.env.close()
                game = Game(request["task"])
                reply = game.opening()
            else:
                reply = game.step(request["action"])
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), flush=True)


def make(folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    maker = [sys.executable, str(Path(sys.executable).with_name("tw-make")), "tw-cooking"]
    with open(folder / "tasks.jsonl", "w", encoding="utf-8") as tasks:
        for seed in range(1, count + 1):
            game = (folder / f"cooking-{seed}.z8").resolve()
            kind = ["--recipe", "1", "--take", "1", "--go", "1", "--open", "--cook"]
            subprocess.run([*maker, *kind, "--seed", str(seed), "--output", str(game), "--force", "--silent"], check=True)
            print(json.dumps({"id": game.stem, "task": "Cook a meal.", "game": str(game)}), file=tasks)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        serve()
    elif len(sys.argv) == 4 and sys.argv[1] == "make" and sys.argv[3].isdigit():
        make(Path(sys.argv[2]), int(sys.argv[3]))
    else:
        sys.exit(__doc__)
