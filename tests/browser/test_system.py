"""From a dataset to a system's pages."""

import re

import pytest
from playwright.sync_api import expect

from tests.systems import processes

pytestmark = pytest.mark.slow


def figure(page, name):
    return page.get_by_role("figure", name=name)


def test_choosing_columns_and_reading_every_tab(dashboard, server):
    data = processes.recharge_oscillator(60).rename(y="heat<b>")
    dataset = server.upload(data.assign(idle=("time", processes.linear(720)[:, 0])))
    page = dashboard.open(f"#/datasets/{dataset['id']}")
    page.get_by_role("link", name="Fit a system").click()
    page.get_by_label("idle", exact=True).uncheck()
    page.get_by_role("button", name="Run").click()
    expect(figure(page, "Skill by start month for x")).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_contain_text("System of x, heat")
    expect(page.get_by_text("Variables", exact=True)).to_be_visible()
    expect(page.locator(".answer")).to_contain_text(re.compile(r"above 0.5 for \d+ months"))
    dashboard.unfold("What each variable adds")
    expect(figure(page, "What each variable adds to x")).to_be_visible()
    other = page.get_by_label("Switch off").locator("option")
    expect(other).to_have_count(2)
    page.get_by_label("Switch off").select_option(index=1)
    expect(figure(page, "Skill by start month for x, without")).to_be_visible()
    page.get_by_role("link", name="Dynamics").click()
    page.get_by_label("Month").select_option(label="September")
    expect(figure(page, "Who drives whom, in September")).to_be_visible()
    expect(figure(page, "Phase plane, in September")).to_be_visible()
    dashboard.unfold("Equations")
    expect(page.locator("pre")).to_contain_text("x sin(wt)")
    dashboard.check_accessibility()
    page.get_by_role("link", name="Modes").click()
    expect(figure(page, "Optimal initial pattern")).to_be_visible()
    page.get_by_role("link", name="Forecast").click()
    page.get_by_label("From").fill("1730-05")
    page.get_by_label("From").press("Enter")
    expect(figure(page, "Forecast")).to_contain_text("What happened")


def test_a_field_has_maps_and_a_click_gives_a_cell_s_fan(dashboard, server):
    job = server.run(server.upload(processes.field(240).to_dataset()), method="system")
    page = dashboard.open(f"#/job/{job['id']}/modes")
    expect(figure(page, "EOF 1")).to_be_visible()
    dashboard.open(f"#/job/{job['id']}/forecast?lead=3")
    figure(page, "Forecast anomaly of heat, 1720-03,").locator(".nsewdrag").click(force=True)
    expect(figure(page, "Forecast at")).to_be_visible()


def test_a_forecast_has_the_same_picture_by_start_month(dashboard, server):
    job = server.run(server.upload(processes.field(240).to_dataset()), method="forecast")
    page = dashboard.open(f"#/job/{job['id']}/months")
    page.get_by_label("Model").select_option("ar1")
    expect(figure(page, "Skill by start month: AR(1)")).to_be_visible()
