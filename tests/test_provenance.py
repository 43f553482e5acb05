import json

from earmark.store.provenance import RUN, describe_run


def test_the_command_in_shared_results_names_no_folder(tmp_path):
    options = {
        "cache": "/home/clinic/cache",
        "config": "recipe:conf/paper.yaml",
        "corpus": "/home/clinic/corpus.csv",
        "prompts": "/home/clinic/prompts.txt",
        "ratings": "/home/clinic/a.csv\n/home/clinic/b.csv",
        "systems": "encoder gop",
    }
    (tmp_path / RUN).write_text(json.dumps({"recipe": "pvqd", "options": options}))
    assert describe_run(tmp_path)["command"] == (
        "egs/pvqd/run.sh --config conf/paper.yaml --corpus corpus.csv --prompts prompts.txt"
        " --ratings a.csv --ratings b.csv --systems 'encoder gop'"
    )
