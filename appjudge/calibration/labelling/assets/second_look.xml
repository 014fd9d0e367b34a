<View>
  <Style/>
  <View className="case">
    <View className="app">
      <HyperText name="view" value="$app" inline="true" selectionEnabled="false"/>
    </View>
    <View>
      <Header size="4" value="The request"/>
      <View className="request brief">
        <Text name="prompt" value="$request" selectionEnabled="false"/>
      </View>
      <Header size="4" value="The judge and the raters differ on this"/>
      <View className="statement">
        <Text name="statement" value="$statement" selectionEnabled="false"/>
      </View>
      <View className="side">
        <Header size="5" value="$label"/>
        <Text name="notes" value="$notes" selectionEnabled="false"/>
      </View>
      <View className="side">
        <Header size="5" value="$judge"/>
        <Text name="reason" value="$reason" selectionEnabled="false"/>
        <View className="aside">
          <Header size="5" value="Its evidence, with ► at each step that it cites:"/>
        </View>
        <View className="evidence">
          <Text name="evidence" value="$evidence" selectionEnabled="false"/>
        </View>
      </View>
      <View className="answer">
        <Header size="4" value="Try it in the app. Is the statement true?"/>
        <Choices name="verdict" toName="prompt" value="$choices" choice="single-radio" showInline="true" required="true" requiredMessage="Say whether the statement is true. “Cannot tell” is an answer."/>
        <TextArea name="note" toName="prompt" rows="2" maxSubmissions="1" editable="true" showSubmitButton="false" placeholder="What you saw (optional)"/>
      </View>
    </View>
  </View>
</View>
