# The tasks of docs/tutorial.md. A checkpoint with steps is decided by them, and one without needs a model.

- id: counter
  prompt: 'A counter that shows "Count: 0", with "Add" and "Subtract" buttons. It never goes below zero.'
  checkpoints:
    - id: adds
      dimension: intention
      text: Add raises the count by one.
      steps: [{do: click, target: Add}, {do: expect, text: "Count: 1"}]
    - id: starts-at-zero
      dimension: static
      text: It starts at zero.
      steps: [{do: expect, text: "Count: 0"}]
    - id: subtracts
      dimension: dynamic
      text: Subtract lowers the count by one.
      steps: [{do: click, target: Add}, {do: click, target: Subtract}, {do: expect, text: "Count: 0"}]
    - id: stops-at-zero
      dimension: dynamic
      text: The count never goes below zero.
      steps: [{do: click, target: Subtract}, {do: expect, text: "Count: 0"}]

- id: note
  prompt: 'A "Note" field that is saved as I type, with a "Clear" button and its length shown as "Characters: 0".'
  checkpoints:
    - id: counts
      dimension: intention
      text: It shows the length of the note.
      steps: [{do: fill, target: Note, value: Milk}, {do: expect, text: "Characters: 4"}]
    - id: starts-empty
      dimension: static
      text: It starts empty.
      steps: [{do: expect, text: "Characters: 0"}]
    - id: survives-reload
      dimension: dynamic
      text: The note survives a reload.
      steps: [{do: fill, target: Note, value: Milk}, {do: reload}, {do: expect, target: Note, value: Milk}]
    - id: clears
      dimension: dynamic
      text: Clear erases the note.
      steps: [{do: fill, target: Note, value: Milk}, {do: click, target: Clear}, {do: expect, text: "Characters: 0"}]

- id: temperature
  prompt: 'A "Celsius" field whose value is shown as "Fahrenheit: 68.0" as I type. If it is empty, say "Enter a number".'
  checkpoints:
    - id: converts
      dimension: intention
      text: 20 degrees Celsius are 68 degrees Fahrenheit.
      steps: [{do: fill, target: Celsius, value: "20"}, {do: expect, text: "Fahrenheit: 68.0"}]
    - id: asks
      dimension: static
      text: It starts by asking for a number.
      steps: [{do: expect, text: Enter a number}]
    - id: negative
      dimension: dynamic
      text: A negative temperature is converted.
      steps: [{do: fill, target: Celsius, value: "-40"}, {do: expect, text: "Fahrenheit: -40.0"}]
    - id: zero
      dimension: dynamic
      text: Zero is converted.
      steps: [{do: fill, target: Celsius, value: "0"}, {do: expect, text: "Fahrenheit: 32.0"}]

- id: tip
  prompt: A calculator that adds a 20% tip to a bill, and refuses a negative bill.
  checkpoints:
    - {id: total, dimension: intention, text: It gives the total with a 20% tip.}
    - {id: labelled, dimension: static, text: The field for the bill has a label.}
    - {id: cents, dimension: dynamic, text: The total is shown to the cent.}
    - {id: refuses-negative, dimension: dynamic, text: A negative bill is refused.}

- id: todo
  prompt: A to-do list. I can add items and remove them, and a blank item is refused.
  checkpoints:
    - {id: lists, dimension: intention, text: An item can be added to the list.}
    - {id: labelled, dimension: static, text: The field for a new item has a label.}
    - {id: removes, dimension: dynamic, text: An item can be removed.}
    - {id: refuses-blank, dimension: dynamic, text: A blank item is refused.}

- id: words
  prompt: A page that counts the words in a text as I type it.
  checkpoints:
    - {id: counts-words, dimension: intention, text: It counts the words in a text.}
    - {id: labelled, dimension: static, text: The field for the text has a label.}
    - {id: extra-spaces, dimension: dynamic, text: Extra spaces do not change the count.}
    - {id: line-breaks, dimension: dynamic, text: A line break separates words.}
