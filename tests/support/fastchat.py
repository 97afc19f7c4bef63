"""Rows in FastChat's shapes."""


def answers(question, *choices, **more):
    listed = [{"index": index, "turns": turns} for index, turns in enumerate(choices)]
    return {"question_id": question, "choices": listed, **more}


def judgment(question, turn, score, model="m", **more):
    row = {"question_id": question, "model": model, "judge": ["gpt-4", "single-v1"], "turn": turn}
    return row | {"judgment": f"Rating: [[{score}]]", "score": score, **more}


def pair(question, turn, g1, g2, models=("a", "b")):
    row = {"question_id": question, "turn": turn, "judge": ["gpt-4", "pair-v2"]}
    return row | {"model_1": models[0], "model_2": models[1], "g1_winner": g1, "g2_winner": g2}
