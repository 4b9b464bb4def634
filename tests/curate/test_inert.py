from memsift.server.api.ignored_settings import ignored_among


def test_a_field_of_a_consolidation_strategy_that_changes_nothing_is_named():
    strategy = {"observations_mission": "Hobbies.", "consolidation_source_facts_max_tokens": 100}
    assert list(ignored_among({"consolidation_strategies": [strategy]}, has_llm=True)) == [
        "consolidation_strategies: consolidation_source_facts_max_tokens is stored, but has no effect in memsift"
    ]
