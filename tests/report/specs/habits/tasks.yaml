# Each checkpoint fails at its last step, and only there.
- id: habits
  prompt: A page with the habits of generated apps.
  checkpoints:
    - id: leaving
      dimension: dynamic
      text: A brief message counts, and a row that is fading out does not.
      steps:
        - {do: click, target: checkbox, near: Milk}
        - {do: expect, target: css=li, count: 2}
        - {do: expect, text: Ticked}
        - {do: click, target: Fade}
        - {do: expect, text: Milk}
    - id: together
      dimension: dynamic
      text: Text is compared alike wherever it is, and `text` must hold while `absent` does.
      steps:
        - {do: click, target: Share}
        - {do: expect, text: It’s 得分：2}
        - {do: expect, source: clipboard, text: It’s 得分：2}
        - {do: expect, source: storage, text: It’s 得分：2}
        - {do: expect, source: download, text: It’s 得分：2}
        - {do: click, target: Clear}
        - {do: expect, text: Milk, absent: Eggs}
    - id: option
      dimension: dynamic
      text: A legend stands for its radio buttons, and a part of a word is not an option.
      steps:
        - {do: select, target: Size, value: Large}
        - {do: expect, text: size l}
        - {do: select, target: Discount, value: 0%}
    - id: covered
      dimension: dynamic
      text: A field's key filter applies, and a covered field takes no text.
      steps:
        - {do: fill, target: Age, value: 4x2}
        - {do: expect, target: Age, value: "42"}
        - {do: click, target: Help}
        - {do: fill, target: Age, value: "7"}
    - id: read-only
      dimension: dynamic
      text: A heading stands for its drop zone, and a read-only field takes no text.
      steps:
        - {do: drag, target: Card, to: Done}
        - {do: expect, text: Dropped}
        - {do: double_click, target: Eggs}
        - {do: expect, text: Editing}
        - {do: fill, target: Code, value: "7"}
    - id: unlabelled
      dimension: dynamic
      text: Controls with no label of their own are found, and an element that another frame made is read.
      steps:
        - {do: select, target: All kinds, value: Books}
        - {do: expect, text: select-one changed}
        - {do: fill, target: Reminders, value: "true"}
        - {do: expect, text: checkbox changed}
        - {do: double_click, target: Tea}
        - {do: expect, text: Radio twice}
        - {do: expect, text: Made elsewhere}
        - {do: select, target: All kinds, value: Books}
