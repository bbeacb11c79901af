import re

import numpy as np
from consoles import answer, names, press
from playwright.sync_api import expect

from gittins import Client
from gittins_service.demo.scenes import SCENES
from gittins_service.demo.visitors import audiences
from processes import GITTINS, Server, wait_for


def test_the_demo_learns_and_outlives_the_viewers_edits(visit):
    with Server(command=(*GITTINS, "demo")) as demo, Client(demo.url) as client:
        page = visit(demo.url, key=None)
        expect(names(page, "Campaigns")).to_have_count(len(SCENES))
        client.delete_campaign(SCENES[1].name)
        page.get_by_role("link", name="Chocolate banner").click()
        expect(answer(page, "leads")).to_contain_text(re.compile("chocolate|caramel"))
        expect(page.locator("#traffic .trace.bars")).to_have_count(5)
        press(page, "Add ads")
        page.get_by_role("textbox", name="Ads").fill("Mine")
        press(page, "Add")
        expect(page.locator(".legend")).to_contain_text("Mine")
        for scene in SCENES[2:]:
            wait_for(lambda name=scene.name: client.get_campaign(name).leader)
        assert demo.url in demo.log
        assert "Traceback" not in demo.log


def test_the_winner_changes_within_the_first_minute_and_segments_differ():
    by_name = {audience.scene.name: audience for audience in audiences()}
    winners = [np.argmax(by_name["Front-page headline"].rates(second)) for second in range(1_000)]
    assert 20 <= winners.index(1) <= 35
    assert set(winners[500:]) == {0, 1}
    assert by_name["Gift finder"].rates(0).argmax(axis=0).tolist() == [0, 1, 2]
