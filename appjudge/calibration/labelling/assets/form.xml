<View>
  <Style>
    .lsf-sidepanels { padding: 0 !important; }
    .lsf-sidepanels__wrapper, .case .lsf-hint { display: none !important; }
    .case { display: grid; grid-template-columns: minmax(0, 1fr) 410px; gap: 20px; align-items: start; }
    .case .app { position: sticky; top: 15px; border: 1px solid #c2c9d2; border-radius: 8px; overflow: hidden; }
    .case .app embed { display: block; width: 100%; height: calc(100vh - 132px); min-height: 420px; }
    .case .lsf-richtext, .case .lsf-richtext__container { margin: 0 !important; padding: 0 !important; font-size: 14px !important; }
    .case h3, .case h4 { margin: 0 0 4px !important; white-space: pre-wrap; overflow-wrap: anywhere; }
    .case h3 { font-size: 12px !important; line-height: 1.6; letter-spacing: .06em; text-transform: uppercase; opacity: .7; }
    .case h4, .case .question .lsf-richtext__container { font-size: 15px !important; font-weight: 500 !important; line-height: 1.35; }
    .case .question .lsf-richtext__container { margin-bottom: 4px !important; }
    .case .request { max-height: 32vh; overflow-y: auto; margin-bottom: 14px; overflow-wrap: anywhere; }
    .case .question { padding: 8px 0; border-top: 1px solid #8884; }
    .case .lsf-choices, .case .lsf-richtext__line { margin: 0 !important; padding: 0 !important; }
    .case .ant-radio:not(.ant-radio-checked) .ant-radio-inner { border-color: #888; }
    .case .ant-rate-star-zero svg { color: #8886; }
    .case .aside h4 { font-size: 13px !important; font-weight: 400 !important; opacity: .75; }
    .case .optional { margin-top: 8px; }
    .case .rating { display: grid; grid-template-columns: 110px auto; align-items: center; }
    @media (max-width: 900px) { .case { display: block; } .case .app { position: static; margin-bottom: 16px; } }
  </Style>
  <View className="case">
    <View className="app">
      <HyperText name="view" value="$app" inline="true" selectionEnabled="false"/>
    </View>
    <View>
      <Header size="4" value="The request"/>
      <View className="request">
        <Text name="prompt" value="$request" selectionEnabled="false"/>
      </View>
      <Header size="4" value="Try the app. Is each statement true?"/>
      <Repeater on="$questions" indexFlag="{{idx}}">
        <View className="question">
          <!-- The flat exports keep a repeated answer only if its toName is repeated too. -->
          <Text name="question_{{idx}}" value="$questions[{{idx}}].text" selectionEnabled="false"/>
          <Choices name="answer_{{idx}}" toName="question_{{idx}}" choice="single-radio" showInline="true" required="true" requiredMessage="Answer every question. “Cannot tell” is an answer.">
            <Choice value="Yes"/>
            <Choice value="Partial"/>
            <Choice value="No"/>
            <Choice value="Cannot tell"/>
          </Choices>
        </View>
      </Repeater>
      <View className="question">
        <Header size="5" value="The page looks complete, and can be read and used."/>
        <View className="aside">
          <Header size="5" value="Answer Yes even if the design is plain or has small blemishes. Answer Partial if a flaw makes the page harder to read or use."/>
        </View>
        <Choices name="looks" toName="prompt" choice="single-radio" showInline="true" required="true" requiredMessage="Say whether the page looks complete.">
          <Choice value="Yes"/>
          <Choice value="Partial"/>
          <Choice value="No"/>
          <Choice value="Cannot tell"/>
        </Choices>
      </View>
      <View className="optional">
        <Header size="4" value="Optional"/>
        <View className="rating">
          <Header size="5" value="As requested"/>
          <Rating name="intention" toName="prompt" maxRating="5"/>
        </View>
        <View className="rating">
          <Header size="5" value="Appearance"/>
          <Rating name="static" toName="prompt" maxRating="5"/>
        </View>
        <View className="rating">
          <Header size="5" value="Behaviour"/>
          <Rating name="dynamic" toName="prompt" maxRating="5"/>
        </View>
        <TextArea name="note" toName="prompt" rows="2" maxSubmissions="1" editable="true" showSubmitButton="false" placeholder="A note"/>
      </View>
    </View>
  </View>
</View>
