import json

import pytest

from tests.support.manual import examples, run_shell

BRIEF = "--model_type qwen3_5 --template qwen3_5 --max_steps 2 --use_cpu true --torch_dtype float32 --report_to none"


@pytest.mark.parametrize("recipe", examples("training", "sh", "ms-swift"), ids=["plugin", "export"])
def test_the_manuals_recipes(workplace, recipe):
    (workplace / "plugin.py").write_text(examples("training", "python", "ms-swift")[0])
    run_shell(f"{recipe.rstrip()} {BRIEF}", workplace)
    [state] = workplace.glob("output/**/checkpoint-2/trainer_state.json")
    assert any(entry.get("eval_loss", 0) > 0 for entry in json.loads(state.read_text())["log_history"])
