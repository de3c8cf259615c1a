"""Compares loaded rows with what the synthetic dataset's builder wrote."""


def found_steps(rows):
    return [
        (row["id"], number, row["task"], row["first_step"] + number, row["side"], *_facts(row, step))
        for row in rows
        for number, step in enumerate(row["steps"])
    ]


def true_steps(dataset, config="all"):
    return [tuple(vars(step).values()) for step in dataset.steps_of(config)]


def _facts(row, step):
    image = None if step["image"] is None else row["images"][step["image"]].info["member"]
    return step["action"], step["loss"], image, step["points"]
