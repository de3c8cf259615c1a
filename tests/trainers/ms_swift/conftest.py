import pytest

from tests.trainers.models import write_small_qwen

# The TRL that ms-swift needs ships no templates. This one has Qwen3.5's markers, and its condition on reasoning.
TEMPLATE = r"""
{%- set ns = namespace(last_query_index=messages | length - 2) %}
{%- for message in messages %}
    {{- '<|im_start|>' + message.role + '\n' }}
    {%- if message.reasoning_content is string and loop.index0 > ns.last_query_index %}
        {{- '<think>\n' + message.reasoning_content + '\n</think>\n\n' }}
    {%- endif %}
    {%- for part in message.content %}
        {{- part.text if part.type == 'text' else '<|vision_start|><|image_pad|><|vision_end|>' }}
    {%- endfor %}
    {{- '<|im_end|>\n' }}
{%- endfor %}
{{- '<|im_start|>assistant\n<think>\n' if add_generation_prompt else '' }}
"""


@pytest.fixture(scope="session")
def qwen(tmp_path_factory):
    return write_small_qwen(tmp_path_factory.mktemp("qwen"), TEMPLATE.strip())
