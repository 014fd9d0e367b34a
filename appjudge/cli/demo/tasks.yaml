# The tasks of `appjudge demo`. Every checkpoint has steps, so judging them needs no model.
# Each prompt names the labels and messages that its steps rely on.

- id: bill-splitter
  prompt: >-
    Make a bill splitter with the fields "Bill", "Tip %" and "People", and a "Split" button.
    Show the result as "Total: $55.00" and "Each pays: $27.50", rounded to the nearest cent.
    If the bill is empty or negative, say "Enter a valid bill" and show no result.
  tags: {domain: Tools, level: Easy}
  checkpoints:
    - id: asks-and-answers
      dimension: intention
      text: It takes a bill, a tip and a number of people, and says what each pays.
      steps:
        - {do: fill, target: Bill, value: "60"}
        - {do: fill, target: Tip %, value: "10"}
        - {do: fill, target: People, value: "2"}
        - {do: click, target: Split}
        - {do: expect, text: "Each pays:"}
    - id: splits
      dimension: dynamic
      text: A bill of 120 with a 15% tip comes to 138.00, or 34.50 each for four people.
      critical: true
      steps:
        - {do: fill, target: Bill, value: "120"}
        - {do: fill, target: Tip %, value: "15"}
        - {do: fill, target: People, value: "4"}
        - {do: click, target: Split}
        - {do: expect, text: "Total: $138.00"}
        - {do: expect, text: "Each pays: $34.50"}
    - id: rounds
      dimension: dynamic
      text: A third of 200 is rounded to 66.67.
      steps:
        - {do: fill, target: Bill, value: "200"}
        - {do: fill, target: Tip %, value: "0"}
        - {do: fill, target: People, value: "3"}
        - {do: click, target: Split}
        - {do: expect, text: "Each pays: $66.67"}
    - id: refuses-negative
      dimension: dynamic
      text: A negative or empty bill is refused, and one of zero is not.
      steps:
        - {do: fill, target: Bill, value: "-40"}
        - {do: fill, target: Tip %, value: "10"}
        - {do: fill, target: People, value: "2"}
        - {do: click, target: Split}
        - {do: expect, text: Enter a valid bill}
        - {do: expect, absent: "Each pays:"}
        - {do: fill, target: Bill, value: "0"}
        - {do: click, target: Split}
        - {do: expect, text: "Each pays: $0.00"}
        - {do: fill, target: Bill, value: ""}
        - {do: click, target: Split}
        - {do: expect, text: Enter a valid bill}

- id: meal-planner
  prompt: >-
    Build a meal planner for Monday to Sunday, with text fields for each day's breakfast, lunch and dinner,
    labelled like "Monday lunch". It starts empty and shows how many are filled in, as "Planned: 3 of 21".
    Save as I type, so that the plan survives a reload, and add a "Clear week" button that erases it.
  tags: {domain: Lifestyle, level: Medium}
  checkpoints:
    - id: seven-days
      dimension: intention
      text: It covers all seven days, with breakfast, lunch and dinner.
      steps:
        - {do: fill, target: Monday breakfast, value: Porridge}
        - {do: fill, target: Tuesday lunch, value: Falafel}
        - {do: fill, target: Wednesday dinner, value: Risotto}
        - {do: fill, target: Thursday breakfast, value: Yoghurt}
        - {do: fill, target: Friday lunch, value: Ramen}
        - {do: fill, target: Saturday dinner, value: Tacos}
        - {do: fill, target: Sunday breakfast, value: Pancakes}
    - id: survives-reload
      dimension: dynamic
      text: The plan survives a reload.
      critical: true
      steps:
        - {do: fill, target: Monday lunch, value: Lentil soup}
        - {do: fill, target: Sunday dinner, value: Lasagne}
        - {do: reload}
        - {do: expect, target: Monday lunch, value: Lentil soup}
        - {do: expect, target: Sunday dinner, value: Lasagne}
    - id: counts-meals
      dimension: dynamic
      text: The count rises with each new meal, and not when a meal is changed or blank.
      steps:
        - {do: expect, text: "Planned: 0 of 21"}
        - {do: fill, target: Tuesday dinner, value: Curry}
        - {do: fill, target: Friday dinner, value: Pizza}
        - {do: fill, target: Tuesday dinner, value: Paella}
        - {do: fill, target: Saturday lunch, value: "   "}
        - {do: expect, text: "Planned: 2 of 21"}
    - id: clears
      dimension: dynamic
      text: Clear week erases the plan, and a reload does not bring it back.
      steps:
        - {do: fill, target: Thursday lunch, value: Omelette}
        - {do: expect, text: "Planned: 1 of 21"}
        - {do: click, target: Clear week}
        - {do: expect, text: "Planned: 0 of 21"}
        - {do: reload}
        - {do: expect, text: "Planned: 0 of 21"}

- id: pomodoro
  prompt: >-
    I want a pomodoro timer that counts down from "25:00", with "Start", "Pause" and "Reset" buttons always on show.
    Pause freezes the time and Start carries on from there; pressing Start while it runs changes nothing.
    When the time is up, show "Time for a break".
  tags: {domain: Lifestyle, level: Easy}
  checkpoints:
    - id: has-controls
      dimension: intention
      text: It is a 25-minute timer that can be started, paused and reset.
      steps:
        - {do: expect, text: "25:00"}
        - {do: click, target: Start}
        - {do: wait, value: "5"}
        - {do: click, target: Pause}
        - {do: click, target: Reset}
        - {do: expect, text: "25:00"}
    - id: finishes
      dimension: dynamic
      text: It announces the break after 25 minutes, and not before.
      critical: true
      steps:
        - {do: click, target: Start}
        - {do: wait, value: "1490"}
        - {do: expect, absent: Time for a break}
        - {do: wait, value: "15"}
        - {do: expect, text: Time for a break}
    - id: pauses
      dimension: dynamic
      text: Pause freezes the time, even if Start was pressed twice.
      steps:
        - {do: click, target: Start}
        - {do: wait, value: "90"}
        - {do: click, target: Start}
        - {do: click, target: Pause}
        - {do: expect, text: "23:"}
        - {do: wait, value: "120"}
        - {do: expect, text: "23:"}
    - id: resumes
      dimension: dynamic
      text: After a pause, Start carries on from where it stopped.
      steps:
        - {do: click, target: Start}
        - {do: wait, value: "90"}
        - {do: click, target: Pause}
        - {do: wait, value: "120"}
        - {do: click, target: Start}
        - {do: wait, value: "60"}
        - {do: expect, text: "22:"}

- id: kanban
  prompt: >-
    Create a kanban board with the columns To do, Doing and Done, each headed by its name and its number of cards,
    like "To do (2)". Start with "Write brief" and "Book venue" in To do, "Design poster" in Doing and "Set date" in
    Done, and let me drag a card onto any part of another column. A "New card" field and an "Add card" button add
    a card to To do; a blank one is refused with "Enter a title".
  tags: {domain: Tools, level: Medium}
  checkpoints:
    - id: board
      dimension: intention
      text: It is a board of three columns to which cards can be added.
      steps:
        - {do: expect, text: Doing (1)}
        - {do: expect, text: Done (1)}
        - {do: fill, target: New card, value: Print tickets}
        - {do: click, target: Add card}
        - {do: expect, text: Print tickets}
        - {do: expect, text: To do (3)}
    - id: drags
      dimension: dynamic
      text: A card can be dragged to another column.
      critical: true
      steps:
        - {do: drag, target: Write brief, to: Doing (1)}
        - {do: expect, text: Doing (2)}
        - {do: expect, text: Write brief}
    - id: counts-follow
      dimension: dynamic
      text: Moving a card changes the counts of both columns.
      steps:
        - {do: drag, target: Book venue, to: Done (1)}
        - {do: expect, text: Done (2)}
        - {do: expect, text: To do (1)}
    - id: refuses-blank
      dimension: dynamic
      text: A card with a blank title is refused.
      steps:
        - {do: fill, target: New card, value: "   "}
        - {do: click, target: Add card}
        - {do: expect, text: Enter a title}
        - {do: expect, text: To do (2)}

- id: days-between
  prompt: >-
    Write a page that counts the days between two dates, with the date fields "Start date" and "End date" and a
    "Calculate" button. Show the answer as "Difference: 7 days" (for one Monday to the next), and get leap years
    right. If the end comes before the start, say "The dates are in the wrong order" instead.
  tags: {domain: Tools, level: Easy}
  checkpoints:
    - id: takes-two-dates
      dimension: intention
      text: It takes two dates and gives the difference between them.
      steps:
        - {do: fill, target: Start date, value: "2025-06-02"}
        - {do: fill, target: End date, value: "2025-06-09"}
        - {do: click, target: Calculate}
        - {do: expect, text: "Difference:"}
    - id: counts-days
      dimension: dynamic
      text: From 10 March to 25 December 2025 is 290 days.
      critical: true
      steps:
        - {do: fill, target: Start date, value: "2025-03-10"}
        - {do: fill, target: End date, value: "2025-12-25"}
        - {do: click, target: Calculate}
        - {do: expect, text: "Difference: 290 days"}
    - id: leap-day
      dimension: dynamic
      text: 29 February is counted in 2024, and not in 2025.
      steps:
        - {do: fill, target: Start date, value: "2024-02-01"}
        - {do: fill, target: End date, value: "2024-03-01"}
        - {do: click, target: Calculate}
        - {do: expect, text: "Difference: 29 days"}
        - {do: fill, target: End date, value: "2025-03-01"}
        - {do: click, target: Calculate}
        - {do: expect, text: "Difference: 394 days"}
    - id: refuses-reversed
      dimension: dynamic
      text: An end date that is missing or before the start date is refused, and one on the same day is not.
      steps:
        - {do: fill, target: Start date, value: "2025-08-20"}
        - {do: fill, target: End date, value: "2025-08-05"}
        - {do: click, target: Calculate}
        - {do: expect, text: The dates are in the wrong order}
        - {do: expect, absent: "Difference:"}
        - {do: fill, target: End date, value: "2025-08-20"}
        - {do: click, target: Calculate}
        - {do: expect, text: "Difference: 0 days"}
        - {do: fill, target: End date, value: ""}
        - {do: click, target: Calculate}
        - {do: expect, absent: "Difference:"}

- id: paddle
  prompt: >-
    Make a small canvas game in which the left and right arrow keys move a paddle, fast enough to cross the court in
    about a second. Every serve drops straight down the middle for about two seconds; a hit scores a point and sends
    the ball back up at a random angle, and a miss costs a life and serves again, leaving the paddle where it is.
    Outside the canvas, show "Score: 0", "Lives: 3" and the state: "Ready", "Playing" or "Game over".
    A "Start" button begins a new game, with three lives and the paddle in the middle.
  tags: {domain: Games, level: Hard}
  checkpoints:
    - id: is-a-game
      dimension: intention
      text: It shows a score, three lives and its state, and Start begins a game.
      steps:
        - {do: expect, text: "Score: 0"}
        - {do: expect, text: "Lives: 3"}
        - {do: expect, text: Ready}
        - {do: click, target: Start}
        - {do: expect, text: Playing}
    - id: hit-scores
      dimension: dynamic
      text: A paddle left in the middle returns the serve and scores a point.
      critical: true
      steps:
        - {do: click, target: Start}
        - {do: wait, value: "3"}
        - {do: expect, text: "Score: 1"}
        - {do: expect, text: "Lives: 3"}
    - id: miss-costs-life
      dimension: dynamic
      text: The left arrow moves the paddle away from the serve, and the miss costs a life.
      steps:
        - {do: click, target: Start}
        - {do: press, value: ArrowLeft}
        - {do: press, value: ArrowLeft}
        - {do: wait, value: "2.5"}
        - {do: expect, text: "Lives: 2"}
        - {do: expect, text: "Score: 0"}
    - id: plays-again
      dimension: dynamic
      text: Three misses end the game, and Start begins a new one with three lives.
      steps:
        - {do: click, target: Start}
        - {do: press, value: ArrowRight}
        - {do: press, value: ArrowRight}
        - {do: wait, value: "8"}
        - {do: expect, text: Game over}
        - {do: click, target: Start}
        - {do: expect, text: "Lives: 3"}
