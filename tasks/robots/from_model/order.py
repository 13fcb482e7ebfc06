"""The order in which a robot's hardware numbers its motors."""

import re

from sinew.conf.files import CONF, read_yaml


def motor_order(model_name: str, driven: list[str], others: list[str], notes: list[str]) -> list[str | None]:
    """`others` are all the joints with a motor, in the model's order. None stands for a slot with no motor."""
    for maker, known in read_yaml(CONF / "motor_orders.yaml").items():
        own = {name.removesuffix("_joint") + "_joint": name for name in others}
        order = [own.get(name) for name in known["motors"]]
        if re.match(known["model"], model_name.lower()) and set(driven) <= set(order):
            while order[-1] is None:
                order.pop()
            notes.append(f"motors: in the order of {maker}, going by the names of the model and its joints")
            return order
    notes.append("motors: taken to be in the model's order. List the hardware's order before you deploy")
    return list(others)
