// With control.js, a problem that must pass. If it does not, the set-up is at fault, and no solution is tested.

import "@testing-library/jest-dom";
import { act, render, screen } from "@testing-library/react";
import fetchMock from "fetch-mock";
import { MemoryRouter } from "react-router-dom";
import Greeting from "./control";

test("shows what it fetched", async () => {
  fetchMock.get("/greeting", { text: "Hello" });
  await act(async () => render(<Greeting />, { wrapper: MemoryRouter }));
  expect(screen.getByRole("link")).toHaveTextContent("Hello");
  fetchMock.reset();
}, 10000);
