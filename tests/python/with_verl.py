"""Loads and calls our reward and a tool as verl's workers do. test_verl.py runs it."""

import asyncio
import json
import sys
from types import SimpleNamespace

import numpy as np
import torch
from omegaconf import OmegaConf
from rollmark.integrations.verl import ManagerRefused
from transformers import AutoTokenizer
from verl import DataProto
from verl.experimental.agent_loop.tool_agent_loop import ToolAgentLoop
from verl.experimental.reward_loop.reward_manager.limited import RateLimitedRewardManager
from verl.experimental.reward_loop.reward_manager.naive import NaiveRewardManager
from verl.tools.tool_registry import initialize_tools_from_config
from verl.trainer.ppo.reward import get_custom_reward_fn
from verl.utils.model import compute_position_id_with_mask


async def reward_of(manager, text, truth):
    ids = torch.tensor([manager.tokenizer.encode(text)])
    columns = {"data_source": "own", "reward_model": {"ground_truth": truth}, "extra_info": {}}
    data = DataProto.from_dict(
        {"responses": ids, "attention_mask": torch.ones_like(ids)},
        {key: np.array([value], dtype=object) for key, value in columns.items()},
    )
    return await manager.run_single(data)


async def refusal_of(manager):
    try:
        await reward_of(manager, "It is 4", "4")
    except ManagerRefused as refusal:
        return str(refusal)
    return ""


async def result_of(tools, name, **arguments):
    loop = ToolAgentLoop.__new__(ToolAgentLoop)
    loop.tools = {tool.name: tool for tool in tools}
    loop.max_tool_response_length = 256
    call = SimpleNamespace(name=name, arguments=json.dumps(arguments))
    response, _, metrics = await loop._call_tool(call, {}, SimpleNamespace())
    return [response.text, metrics["status"]]


async def main(model, reward_config, tool_config, batch_file):
    config = OmegaConf.load(reward_config)
    tokenizer = AutoTokenizer.from_pretrained(model)
    manager = NaiveRewardManager(config, tokenizer, get_custom_reward_fn(config))
    cases = [("It is 4", "4"), ("It is 5", "4"), ("It is 4", "")]
    rewards = await asyncio.gather(*(reward_of(manager, *case) for case in cases))
    refusal = await refusal_of(RateLimitedRewardManager(config, tokenizer, manager.compute_score))

    tools = initialize_tools_from_config(tool_config)
    results = [
        await result_of(tools, "calculator", expression="6 * 7"),
        await result_of(tools, "calculator", formula="6 * 7"),
        await result_of(tools, "python", code="print(2 ** 10)"),
    ]

    batch = DataProto.from_dict({k: torch.tensor(v) for k, v in np.load(batch_file).items()}).batch
    assert torch.equal(
        batch["position_ids"], compute_position_id_with_mask(batch["attention_mask"])
    )
    print(json.dumps({"rewards": rewards, "refusal": refusal, "results": results}))


asyncio.run(main(*sys.argv[1:]))
