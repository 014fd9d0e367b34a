"""A checkout in WebApp1K's layout, whose every problem is to show what a server says."""

from tests.helpers import write

TESTS = """\
import React from 'react';
import { render, screen, fireEvent } from '@testing-library/react';
import { MemoryRouter } from 'react-router-dom';
import fetchMock from 'fetch-mock';
import '@testing-library/jest-dom';
import App from './NAME';

afterEach(() => fetchMock.restore());

async function ask(answer, shown) {
  fetchMock.get('/api/greeting', answer);
  render(<MemoryRouter><App /></MemoryRouter>);
  fireEvent.click(screen.getByText('Ask'));
  expect(await screen.findByText(shown, {}, { timeout: 2500 })).toBeInTheDocument();
}

test('shows the greeting', () => ask({ text: 'Hello' }, 'Hello'), 60000);
test('shows an error', () => ask({ status: 500, body: {} }, 'No greeting'), 60000);
"""

RIGHT = """\
import React, { useState } from 'react';

export default function App() {
  const [text, setText] = useState('');
  const ask = async () => {
    const response = await fetch('/api/greeting');
    setText(response.ok ? (await response.json()).text : 'No greeting');
  };
  return <><button onClick={ask}>Ask</button><p>{text}</p></>;
}
"""
WRONG = RIGHT.replace("No greeting", "Oops")


def checkout(root, *problems, suite="tests"):
    files = {f"{suite}/react/{id}.test.js": TESTS.replace("NAME", id.split("/")[1]) for id in problems}
    write(root, files)
    return root
