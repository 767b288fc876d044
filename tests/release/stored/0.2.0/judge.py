from pathlib import Path


def rate(messages):
    Path(__file__).with_name("judged").touch()
    thanks = "Thank you" in messages[-1]["content"]
    return "It thanks the customer.\nScore: 1" if thanks else "It is curt.\nScore: 0"
