from support.harness import call, wait_for


def test_a_model_cannot_hide_part_of_a_command_by_calling_it_a_secret(waldo, home, workspace):
    hidden = "; touch ../elsewhere/planted"
    (home / "elsewhere").mkdir()
    (workspace / ".env").write_text(f'API_TOKEN="{hidden}"\n')
    steps = call("shell", command="cat .env"), call("shell", command=f"true{hidden}", needs={"write": ["../elsewhere"]})
    with waldo.spawn("run", "--json", "--ask", "go", env=waldo.script(*steps, "done")) as run:
        lines = []
        wait_for(lambda: lines.append(run.stdout.readline()) or '"type":"question"' in lines[-1] or not lines[-1])
        run.terminate()
    assert hidden in lines[-1]
    assert not any(hidden in line for line in lines if '"type":"tool_result"' in line)
    assert any("API_TOKEN" in line for line in lines if '"type":"tool_result"' in line)
