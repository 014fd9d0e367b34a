<View>
  <Style/>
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
